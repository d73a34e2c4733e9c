//! Work that is divided among threads.

use std::ops::Range;
use std::sync::Mutex;
use std::sync::atomic::AtomicUsize;
use std::sync::atomic::Ordering::{Acquire, Relaxed, Release};

use crate::scratch::Scratch;

/// The scratch buffers of one thread.
pub(crate) type Buffers = [Scratch; 4];

/// Scratch memory for each of the threads that run computations.
#[derive(Default)]
pub struct Workspace(Vec<Mutex<Buffers>>);

impl Workspace {
    /// # Panics
    /// If there are no threads.
    pub fn for_threads(&mut self, threads: usize) -> &mut Self {
        assert!(threads > 0, "a computation needs a thread");
        self.0.resize_with(threads, Mutex::default);
        self
    }

    pub(crate) fn phase(&self, units: usize) -> Phase {
        Phase { units, threads: self.0.len(), next: AtomicUsize::new(0), done: AtomicUsize::new(0) }
    }

    /// Each thread calls `share`, which takes its work from phases.
    pub(crate) fn computation<'a>(
        &'a self,
        share: impl Fn(&mut Buffers) + Sync + 'a,
    ) -> Computation<'a> {
        Computation { workspace: self, share: Box::new(share) }
    }

    /// The computation of calling `work` once for each row, with a buffer of `width` floats.
    pub fn for_each_row<'a>(
        &'a self,
        rows: usize,
        width: usize,
        work: impl Fn(usize, &mut [f32]) + Sync + 'a,
    ) -> Computation<'a> {
        let phase = self.phase(rows);
        self.computation(move |[row, ..]| {
            phase.share(|rows| rows.for_each(|at| work(at, row.take(width))))
        })
    }
}

/// A computation with one share for each thread of a workspace. The output is complete once all
/// shares have run, and does not depend on how many there are.
#[must_use = "a computation does nothing until it is run"]
pub struct Computation<'a> {
    workspace: &'a Workspace,
    share: Box<dyn Fn(&mut Buffers) + Sync + 'a>,
}

impl Computation<'_> {
    /// Runs one share, for a caller that has a pool of threads.
    ///
    /// # Panics
    /// If the workspace has no such thread, or that thread is already running a share.
    pub fn run_share(&self, thread: usize) {
        (self.share)(&mut self.workspace.0[thread].try_lock().expect("a thread runs one share"));
    }

    /// Runs the first share on this thread, and each other on a new one.
    pub fn run(self) {
        let computation = &self;
        std::thread::scope(|scope| {
            for thread in 1..computation.workspace.0.len() {
                scope.spawn(move || computation.run_share(thread));
            }
            computation.run_share(0);
        });
    }
}

/// Units of work, which are handed out as threads come free, since cores differ in speed.
// On a cache line of its own, since the threads keep writing to it.
#[repr(align(64))]
pub(crate) struct Phase {
    units: usize,
    threads: usize,
    next: AtomicUsize,
    done: AtomicUsize,
}

impl Phase {
    /// Gives `work` runs of units until none is left. No unit is given out twice. The runs shrink,
    /// so that the threads end together.
    pub fn share(&self, mut work: impl FnMut(Range<usize>)) {
        loop {
            let left = self.units.saturating_sub(self.next.load(Relaxed));
            let length = (left / (2 * self.threads)).max(1);
            let first = self.next.fetch_add(length, Relaxed);
            if first >= self.units {
                return;
            }
            let run = first..self.units.min(first + length);
            let _done = Done(&self.done, run.len());
            work(run);
        }
    }

    /// Returns once the work of every unit has ended, and its writes are visible to this thread.
    pub fn wait(&self) {
        wait_until(|| self.done.load(Acquire) == self.units);
    }
}

/// Counts a run even if its work panics, so that no thread waits for ever.
struct Done<'a>(&'a AtomicUsize, usize);

impl Drop for Done<'_> {
    fn drop(&mut self) {
        self.0.fetch_add(self.1, Release);
    }
}

/// Waits for another thread, which takes a moment unless that thread has been preempted.
pub fn wait_until(is_over: impl Fn() -> bool) {
    const SPINS_BEFORE_YIELDING: usize = 200;
    let mut spins = 0;
    while !is_over() {
        spins += 1;
        match spins < SPINS_BEFORE_YIELDING {
            true => std::hint::spin_loop(),
            false => std::thread::yield_now(),
        }
    }
}
