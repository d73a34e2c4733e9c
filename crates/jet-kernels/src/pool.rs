//! The threads that share a kernel's work.
//!
//! There is no barrier. The caller takes units of work itself, other threads join in if and when
//! the system runs them, and the caller waits only for units that one has begun. Each thread starts
//! on an even share of neighbouring units, which lets it prefetch, and then takes what is left of the
//! others' shares. So a thread that has no core costs nothing, and a slow core takes fewer units.

use std::any::Any;
use std::io;
use std::ops::Range;
use std::panic::{AssertUnwindSafe, catch_unwind, resume_unwind};
use std::sync::atomic::Ordering::SeqCst;
use std::sync::atomic::{AtomicBool, AtomicPtr, AtomicUsize};
use std::sync::{Arc, Condvar, Mutex, PoisonError};
use std::thread::{Builder, JoinHandle};
use std::time::{Duration, Instant};

use crate::scratch::Scratch;

/// The scratch buffers of one thread.
pub(crate) type Buffers = [Scratch; 4];

/// A run of units is this part of what is left of a share. The runs shrink, so the threads end
/// together, even if one's core is several times slower.
const RUNS_PER_SHARE: usize = 4;

/// Long enough to bridge the gaps between the kernels of a pass.
const LONGEST_SPIN: Duration = Duration::from_micros(500);

/// A kernel's output does not depend on the number of threads.
pub struct Pool {
    shared: Arc<Shared>,
    others: Vec<JoinHandle<()>>,
    buffers: Buffers,
}

#[derive(Default)]
struct Shared {
    /// The `Job`, which is valid while any of its units is unfinished.
    job: AtomicPtr<()>,
    jobs_posted: AtomicUsize,
    shares: Vec<Share>,
    unfinished: AtomicUsize,
    is_stopping: AtomicBool,
    posted: Event,
    finished: Event,
}

/// How many of a share's units no thread has claimed. It has a cache line to itself.
#[derive(Default)]
#[repr(align(128))]
struct Share(AtomicUsize);

struct Job<'a> {
    units: usize,
    work: &'a (dyn Fn(Range<usize>, &mut Buffers) + Sync),
    panic: Mutex<Option<Box<dyn Any + Send>>>,
}

impl Pool {
    /// The thread that calls a kernel counts as one of `threads`.
    pub fn new(threads: usize) -> io::Result<Self> {
        let shares = (0..threads).map(|_| Share::default()).collect();
        let shared = Arc::new(Shared { shares, ..Shared::default() });
        let mut pool = Self { shared, others: Vec::new(), buffers: Buffers::default() };
        for thread in 1..threads {
            let shared = pool.shared.clone();
            pool.others.push(Builder::new().name("jet-kernels".into()).spawn(move || {
                let mut buffers = Buffers::default();
                let is_stopping = || shared.is_stopping.load(SeqCst);
                while !is_stopping() {
                    let seen = shared.jobs_posted.load(SeqCst);
                    shared.take_units(thread, &mut buffers);
                    let is_new = || shared.jobs_posted.load(SeqCst) != seen;
                    shared.posted.wait_until(|| is_new() || is_stopping());
                }
            })?);
        }
        Ok(pool)
    }

    /// Calls `work` once for each row, with a buffer of `width` floats.
    pub fn for_each_row(
        &mut self,
        rows: usize,
        width: usize,
        work: impl Fn(usize, &mut [f32]) + Sync,
    ) {
        self.share(rows, &|rows, [row, ..]| rows.for_each(|at| work(at, row.take(width))));
    }

    /// Gives `work` each unit once, in runs, and returns when all are finished.
    pub(crate) fn share(
        &mut self,
        units: usize,
        work: &(dyn Fn(Range<usize>, &mut Buffers) + Sync),
    ) {
        if self.others.is_empty() || units <= 1 {
            return work(0..units, &mut self.buffers);
        }
        let (shared, job) = (&self.shared, Job { units, work, panic: Mutex::default() });
        shared.job.store((&raw const job).cast_mut().cast(), SeqCst);
        shared.unfinished.store(units, SeqCst);
        for (index, share) in shared.shares.iter().enumerate() {
            share.0.store(shared.start(index + 1, units) - shared.start(index, units), SeqCst);
        }
        shared.jobs_posted.fetch_add(1, SeqCst);
        shared.posted.notify();
        shared.take_units(0, &mut self.buffers);
        shared.finished.wait_until(|| shared.unfinished.load(SeqCst) == 0);
        if let Ok(Some(panic)) = job.panic.into_inner() {
            resume_unwind(panic);
        }
    }
}

impl Drop for Pool {
    fn drop(&mut self) {
        self.shared.is_stopping.store(true, SeqCst);
        self.shared.posted.notify();
        self.others.drain(..).for_each(|thread| drop(thread.join()));
    }
}

impl Shared {
    /// The first unit of a share.
    fn start(&self, share: usize, units: usize) -> usize {
        (share * units).div_ceil(self.shares.len())
    }

    fn take_units(&self, thread: usize, buffers: &mut Buffers) {
        let length = |left: usize| left.div_ceil(RUNS_PER_SHARE);
        let claim = |left: usize| (left > 0).then(|| left - length(left));
        for share in (thread..self.shares.len()).chain(0..thread) {
            while let Ok(left) = self.shares[share].0.try_update(SeqCst, SeqCst, claim) {
                // SAFETY: the job was stored before its units could be claimed, and `share` keeps
                // it until this run is counted as finished, after its last use here.
                let job = unsafe { &*self.job.load(SeqCst).cast::<Job>() };
                let first = self.start(share + 1, job.units) - left;
                let work = AssertUnwindSafe(|| (job.work)(first..first + length(left), buffers));
                if let Err(panic) = catch_unwind(work) {
                    *job.panic.lock().unwrap_or_else(PoisonError::into_inner) = Some(panic);
                }
                if self.unfinished.fetch_sub(length(left), SeqCst) == length(left) {
                    self.finished.notify();
                }
            }
        }
    }
}

/// A change of atomic values that threads wait for. Until one sleeps, telling them is free.
#[derive(Default)]
struct Event {
    sleepers: AtomicUsize,
    lock: Mutex<()>,
    changed: Condvar,
}

impl Event {
    fn wait_until(&self, holds: impl Fn() -> bool) {
        let started = Instant::now();
        while started.elapsed() < LONGEST_SPIN {
            if holds() {
                return;
            }
            // A thread that shares its core gives it up here. Otherwise it would be preempted in the
            // middle of a run, and the others would wait for it.
            std::thread::yield_now();
        }
        self.sleepers.fetch_add(1, SeqCst);
        let lock = self.lock.lock().unwrap_or_else(PoisonError::into_inner);
        drop(self.changed.wait_while(lock, |()| !holds()));
        self.sleepers.fetch_sub(1, SeqCst);
    }

    fn notify(&self) {
        if self.sleepers.load(SeqCst) > 0 {
            // A sleeper that has seen the old values is waiting by the time the lock is free.
            drop(self.lock.lock());
            self.changed.notify_all();
        }
    }
}
