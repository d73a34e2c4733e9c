//! Ctrl-C, or a request to terminate: stop within a second, and between rows.

use std::sync::atomic::{AtomicBool, Ordering};
use std::sync::{Arc, Mutex, OnceLock, Weak};
use std::thread::sleep;
use std::time::Duration;

use jet_engine::Canceller;

use super::report::Report;
use crate::messages;
use crate::outcome::Outcome;

/// How long the run gets to end by itself. One step of a large model takes longer.
const GRACE: Duration = Duration::from_millis(500);

static REQUESTED: AtomicBool = AtomicBool::new(false);
static ROWS: OnceLock<Canceller> = OnceLock::new();

/// The run holds `report` while it writes a row, which holds off the forced exit.
pub fn watch(report: &Arc<Mutex<Report>>) {
    // A run that fails to start drops its report, and with it a file that it has only claimed.
    let report = Arc::downgrade(report);
    if let Err(cause) = on_signal(move || stop(&report)) {
        tracing::warn!("Ctrl-C may leave half a line: {cause}");
    }
}

/// Names the rows to cancel, once there are any.
pub fn cancels(rows: Canceller) {
    let rows = ROWS.get_or_init(|| rows);
    if is_requested() {
        rows.cancel();
    }
}

pub fn is_requested() -> bool {
    REQUESTED.load(Ordering::SeqCst)
}

fn stop(report: &Weak<Mutex<Report>>) {
    REQUESTED.store(true, Ordering::SeqCst);
    if let Some(rows) = ROWS.get() {
        rows.cancel();
        sleep(GRACE);
    }
    let report = report.upgrade();
    // A write that does not end is to a pipe that nobody reads.
    let mut between_rows = report.as_ref().and_then(|report| {
        (0..30)
            .find_map(|_| report.try_lock().inspect_err(|_| sleep(Duration::from_millis(10))).ok())
    });
    if let Some(Err(cause)) = between_rows.as_mut().map(|report| report.close(true)) {
        tracing::error!("{}", messages::describe(&cause));
    }
    exit_at_once(Outcome::Interrupted.status().into());
}

/// An ordinary exit destroys llama.cpp's globals while the model is still in use, and Metal's abort
/// if it is so much as loaded. Every row has been flushed.
#[cfg(unix)]
fn exit_at_once(status: i32) -> ! {
    signal_hook::low_level::exit(status)
}

#[cfg(not(unix))]
fn exit_at_once(status: i32) -> ! {
    std::process::exit(status)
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
