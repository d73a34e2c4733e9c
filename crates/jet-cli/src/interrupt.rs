//! Ctrl-C, or a request to terminate: stop within a second, and between rows.

#[cfg(not(unix))]
use std::process::exit;
use std::thread::sleep;
use std::time::Duration;

use jet_workflows::Monitor;
#[cfg(unix)]
use signal_hook::low_level::exit;

use crate::outcome::Outcome;

/// How long the run gets to end by itself. One step of a large model takes longer.
const GRACE: Duration = Duration::from_millis(500);

pub fn watch(monitor: Monitor) {
    let stop = move || {
        if monitor.cancel() {
            sleep(GRACE);
        }
        monitor.abandon();
        exit_at_once(Outcome::Interrupted);
    };
    if let Err(cause) = on_signal(stop) {
        tracing::warn!("Ctrl-C may leave half a line: {cause}");
    }
}

/// An ordinary exit destroys llama.cpp's globals while the model is still in use, and Metal's abort if
/// it is so much as loaded. All output must have been flushed.
pub fn exit_at_once(outcome: Outcome) -> ! {
    exit(outcome as i32)
}

/// A hang-up is left alone, so `nohup` works. `ctrlc` can take SIGTERM only together with it.
#[cfg(unix)]
fn on_signal(act: impl Fn() + Send + 'static) -> anyhow::Result<()> {
    use signal_hook::consts::{SIGINT, SIGTERM};
    let mut signals = signal_hook::iterator::Signals::new([SIGINT, SIGTERM])?;
    std::thread::Builder::new().spawn(move || signals.forever().for_each(|_| act()))?;
    Ok(())
}

#[cfg(not(unix))]
fn on_signal(act: impl Fn() + Send + 'static) -> anyhow::Result<()> {
    Ok(ctrlc::set_handler(act)?)
}
