//! One product or attention, divided among threads.

use std::sync::atomic::AtomicBool;
use std::sync::atomic::Ordering::Relaxed;

/// A computation whose shares write different parts of one output.
pub(crate) trait Work: Sync {
    /// # Safety
    /// All calls on one value have the same `threads`, and each has another `thread` below that.
    unsafe fn run(&self, thread: usize, threads: usize);
}

/// A computation with one share for each of a number of threads. The output is whole once all
/// shares have run, and does not depend on how many there are.
#[must_use = "a computation does nothing until it is run"]
pub struct Computation<'a> {
    work: Box<dyn Work + 'a>,
    /// Which shares have been started.
    started: Box<[AtomicBool]>,
}

impl<'a> Computation<'a> {
    pub(crate) fn new(work: impl Work + 'a, threads: usize) -> Self {
        assert!(threads > 0, "a computation needs a thread");
        let started = (0..threads).map(|_| AtomicBool::new(false)).collect();
        Self { work: Box::new(work), started }
    }

    /// Runs one share, for a caller that has a pool of threads. Shares may wait for each other, so
    /// all must run at the same time.
    ///
    /// # Panics
    /// If the computation has no such share, or it has been started before.
    pub fn run_share(&self, thread: usize) {
        assert!(!self.started[thread].swap(true, Relaxed), "share {thread} was run twice");
        // SAFETY: the index is in range, and only one call gets past the swap with it.
        unsafe { self.work.run(thread, self.started.len()) }
    }

    /// Runs the first share on this thread, and each other on a new one.
    pub fn run(self) {
        let computation = &self;
        std::thread::scope(|scope| {
            for thread in 1..computation.started.len() {
                scope.spawn(move || computation.run_share(thread));
            }
            computation.run_share(0);
        });
    }
}
