use std::panic::{AssertUnwindSafe, catch_unwind};
use std::sync::atomic::AtomicUsize;
use std::sync::atomic::Ordering::SeqCst;
use std::thread::{self, sleep, yield_now};
use std::time::Duration;

use rand::Rng;

use crate::numbers::seeded;
use crate::pool;

#[test]
fn every_row_is_worked_on_once_whether_the_threads_spin_or_sleep() {
    let mut random = seeded();
    for threads in [1, 2, 7] {
        let mut pool = pool(threads);
        for _ in 0..300 {
            let visits =
                Vec::from_iter((0..random.random_range(0..40)).map(|_| AtomicUsize::new(0)));
            let slow_row = random.random_range(0..200);
            pool.for_each_row(visits.len(), 0, |row, _| {
                if row == slow_row {
                    // Longer than the other threads spin.
                    sleep(Duration::from_millis(2));
                }
                visits[row].fetch_add(1, SeqCst);
            });
            assert!(visits.iter().all(|it| it.load(SeqCst) == 1), "{visits:?}");
        }
    }
}

#[test]
fn a_thread_that_stalls_leaves_most_rows_to_the_others() {
    let (rows, done, stalled) = (800, AtomicUsize::new(0), std::sync::OnceLock::new());
    // This would never end if each thread had a fixed half.
    pool(2).for_each_row(rows, 0, |_, _| {
        let this = thread::current().id();
        while *stalled.get_or_init(|| this) == this && done.load(SeqCst) < rows * 7 / 8 {
            yield_now();
        }
        done.fetch_add(1, SeqCst);
    });
    assert_eq!(done.into_inner(), rows);
}

#[test]
fn a_panic_on_any_thread_reaches_the_caller_and_the_pool_goes_on() {
    let mut pool = pool(3);
    for fatal in 0..30 {
        let work = || pool.for_each_row(30, 0, |row, _| assert_ne!(row, fatal));
        assert!(catch_unwind(AssertUnwindSafe(work)).is_err());
    }
}
