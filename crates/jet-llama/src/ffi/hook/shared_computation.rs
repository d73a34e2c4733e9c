//! One computation for all the threads that ggml sends into a node.

use std::ffi::c_int;
use std::ptr::null_mut;
use std::sync::atomic::Ordering::{AcqRel, Acquire, Relaxed, Release};
use std::sync::atomic::{AtomicPtr, AtomicUsize};

use jet_kernels::{Computation, wait_until};

/// A computation borrows its output exclusively, so the threads cannot each make their own. The
/// first to arrive makes it and the last to leave drops it, which ends its borrows before the next
/// node.
#[derive(Default)]
pub(super) struct SharedComputation {
    /// A boxed `Computation` while a node runs, and null otherwise.
    computation: AtomicPtr<()>,
    arrived: AtomicUsize,
    left: AtomicUsize,
}

impl SharedComputation {
    /// Runs this thread's share. One of the threads calls `make`, with their number.
    ///
    /// # Safety
    /// Each of `threads` threads calls this once for a node, and all have returned before any calls
    /// it for another. What the computation borrows is its own until then.
    pub unsafe fn run<'a>(
        &self,
        thread: c_int,
        threads: c_int,
        make: impl FnOnce(usize) -> Computation<'a>,
    ) {
        let (thread, threads) = (thread as usize, threads as usize);
        if self.arrived.fetch_add(1, Relaxed) == 0 {
            self.computation.store(Box::into_raw(Box::new(make(threads))).cast(), Release);
        }
        wait_until(|| !self.computation.load(Acquire).is_null());
        let computation = self.computation.load(Relaxed).cast::<Computation<'a>>();
        // SAFETY: the computation lives until every thread, this one included, has left.
        unsafe { &*computation }.run_share(thread);
        if self.left.fetch_add(1, AcqRel) + 1 == threads {
            self.computation.store(null_mut(), Relaxed);
            self.arrived.store(0, Relaxed);
            self.left.store(0, Relaxed);
            // SAFETY: it came from a box, and all other threads have finished with it.
            drop(unsafe { Box::from_raw(computation) });
        }
    }
}
