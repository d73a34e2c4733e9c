//! Prints how many 8-bit multiplications and additions so many threads can do in a second.

use std::error::Error;
use std::time::Instant;

use jet_kernels::Instructions;

/// About a third of a second, so that the cores run at the speed that they can keep up.
const ROUNDS: usize = 200_000_000;
const TRIES: usize = 3;

fn main() -> Result<(), Box<dyn Error>> {
    let threads: usize = std::env::args().nth(1).ok_or("usage: peak THREADS")?.parse()?;
    let best = *Instructions::available().first().ok_or("Jet has no kernels for this processor")?;
    let rate = || {
        let started = Instant::now();
        let pairs: usize = std::thread::scope(|scope| {
            let start = |_| scope.spawn(|| best.multiply_in_registers(ROUNDS));
            let running: Vec<_> = (0..threads).map(start).collect();
            running.into_iter().flat_map(|thread| thread.join()).sum()
        });
        2.0 * pairs as f64 / started.elapsed().as_secs_f64()
    };
    let peak = (0..TRIES).map(|_| rate()).fold(0.0, f64::max);
    println!(r#"{{"kernel": "{}", "operations_per_second": {peak:.0}}}"#, best.name());
    Ok(())
}
