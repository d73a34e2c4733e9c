//! Ctrl-C: stop within a second, and between rows.

use std::sync::Mutex;
use std::sync::atomic::{AtomicBool, Ordering};
use std::thread::sleep;
use std::time::Duration;

use crate::Outcome;

/// How long the run gets to end by itself. One step of a large model can take longer.
const GRACE: Duration = Duration::from_millis(700);

static REQUESTED: AtomicBool = AtomicBool::new(false);
static WRITING: Mutex<()> = Mutex::new(());

pub fn watch() {
    let installed = ctrlc::set_handler(|| {
        REQUESTED.store(true, Ordering::Relaxed);
        sleep(GRACE);
        // A write that does not end is to a pipe that nobody reads.
        let _between_rows = (0..20).find_map(|_| {
            WRITING.try_lock().inspect_err(|_| sleep(Duration::from_millis(10))).ok()
        });
        std::process::exit(Outcome::Interrupted as i32);
    });
    if let Err(cause) = installed {
        tracing::warn!("Ctrl-C may leave half a line: {cause}");
    }
}

pub fn is_requested() -> bool {
    REQUESTED.load(Ordering::Relaxed)
}

/// Holds off the forced exit while `write` runs.
pub fn uninterrupted<T>(write: impl FnOnce() -> T) -> T {
    let _writing = WRITING.lock();
    write()
}
