//! Prints how many 8-bit multiplications and additions so many threads can do in a second, and how
//! many bytes they can read from memory. `JET_KERNELS` picks the instructions, as it does for Jet.

use std::error::Error;
use std::hint::black_box;
use std::time::Instant;

use jet_kernels::Instructions;

/// About a third of a second, so that the cores run at the speed that they can keep up.
const ROUNDS: usize = 200_000_000;
/// Far more than any cache holds.
const BYTES: usize = 2 << 30;
const TRIES: usize = 3;

fn main() -> Result<(), Box<dyn Error>> {
    let threads: usize = std::env::args().nth(1).ok_or("usage: peak THREADS")?.parse()?;
    let (available, wanted) = (Instructions::available(), std::env::var("JET_KERNELS"));
    let named = available.iter().find(|it| wanted.as_deref() == Ok(it.name()));
    let set = *named.or(available.first()).ok_or("Jet has no kernels for this processor")?;
    let operations = best_rate(threads, |_| 2 * set.multiply_in_registers(ROUNDS));
    let parts = vec![vec![1_u64; BYTES / size_of::<u64>() / threads]; threads];
    let bytes = best_rate(threads, |thread| {
        // One word of each cache line, so that only the memory limits the rate.
        black_box(parts[thread].iter().step_by(8).fold(0, |all, word| all ^ word));
        size_of_val(&parts[thread][..])
    });
    let rates =
        format!(r#""operations_per_second": {operations:.0}, "bytes_per_second": {bytes:.0}"#);
    println!(r#"{{"kernel": "{}", {rates}}}"#, set.name());
    Ok(())
}

/// Each thread calls `work`, which says how much it did.
fn best_rate(threads: usize, work: impl Fn(usize) -> usize + Sync) -> f64 {
    let rate = |_| {
        let (started, work) = (Instant::now(), &work);
        let done: usize = std::thread::scope(|scope| {
            let running = Vec::from_iter((0..threads).map(|at| scope.spawn(move || work(at))));
            running.into_iter().flat_map(|thread| thread.join()).sum()
        });
        done as f64 / started.elapsed().as_secs_f64()
    };
    (0..TRIES).map(rate).fold(0.0, f64::max)
}
