//! Ctrl-C: stop within a second, and between rows.

use std::sync::atomic::{AtomicBool, Ordering};
use std::sync::{Arc, Mutex};
use std::thread::sleep;
use std::time::Duration;

use jet_engine::Canceller;

use super::report::Report;
use crate::messages;
use crate::outcome::Outcome;

/// How long the run gets to end by itself. One step of a large model takes longer.
const GRACE: Duration = Duration::from_millis(500);

static REQUESTED: AtomicBool = AtomicBool::new(false);

/// The run holds `report` while it writes a row, which holds off the forced exit.
pub fn watch(report: Arc<Mutex<Report>>, rows: Canceller) {
    let installed = ctrlc::set_handler(move || {
        REQUESTED.store(true, Ordering::Relaxed);
        rows.cancel();
        sleep(GRACE);
        // A write that does not end is to a pipe that nobody reads.
        let mut between_rows = (0..30)
            .find_map(|_| report.try_lock().inspect_err(|_| sleep(Duration::from_millis(10))).ok());
        if let Some(Err(cause)) = between_rows.as_mut().map(|report| report.close(true)) {
            tracing::error!("{}", messages::describe(&cause));
        }
        std::process::exit(Outcome::Interrupted as i32);
    });
    if let Err(cause) = installed {
        tracing::warn!("Ctrl-C may leave half a line: {cause}");
    }
}

pub fn is_requested() -> bool {
    REQUESTED.load(Ordering::Relaxed)
}
