//! What a run has done so far, and saying so when it ends.

use std::sync::{Arc, Mutex, MutexGuard, PoisonError};
use std::thread::sleep;
use std::time::Duration;

use jet_core::{Setting, phrase};
use jet_engine::{Engine, Stats};
use jet_formats::{AtomicFile, Finished, Input, Notify, Skipped};
use serde_json::json;

use crate::error::Result;
use crate::monitor::{Monitor, Summary};

/// The run holds the lock while it writes a row, so that it is abandoned only between rows.
pub struct Statistics(Arc<Mutex<Counts>>);

#[derive(Default)]
pub struct Counts {
    /// As of the last row.
    pub engine: Stats,
    earlier: Finished,
    skipped: Skipped,
    skipped_files: Option<u64>,
    unread_files: u64,
    requests: u64,
    failed: u64,
    file: Option<AtomicFile>,
    can_offer_resume: bool,
    notify: Notify,
}

impl Statistics {
    pub fn new(
        earlier: Finished,
        input: &Input,
        file: Option<AtomicFile>,
        monitor: &Monitor,
    ) -> Self {
        let (skipped, notify) = (input.skipped_lines(), monitor.notify.clone());
        let counts =
            Arc::new(Mutex::new(Counts { earlier, skipped, file, notify, ..Counts::default() }));
        // A run that fails to start drops its counts, and with them a file that it has only claimed.
        let weak = Arc::downgrade(&counts);
        monitor.on_abandon(move || {
            let Some(counts) = weak.upgrade() else { return };
            // A write that does not end is to a pipe that nobody reads.
            let wait = |_: &_| sleep(Duration::from_millis(10));
            let Some(mut counts) = (0..30).find_map(|_| counts.try_lock().inspect_err(wait).ok())
            else {
                return;
            };
            counts.close(true).unwrap_or_else(|cause| counts.notify.warn(cause.into()));
            std::mem::forget(counts);
        });
        Self(counts)
    }

    /// For when the model has loaded and the output is begun.
    pub fn start(&self, engine: &Engine, input: &Input, is_resumable: bool) {
        let mut counts = self.lock();
        (counts.engine, counts.can_offer_resume) = (engine.stats(), is_resumable);
        (counts.skipped_files, counts.unread_files) = (input.skipped_files(), input.unread_files());
    }

    pub fn lock(&self) -> MutexGuard<'_, Counts> {
        self.0.lock().unwrap_or_else(PoisonError::into_inner)
    }
}

impl Counts {
    pub fn count_row(&mut self, is_failure: bool) {
        self.requests += 1;
        self.failed += u64::from(is_failure);
    }

    /// Of the whole output, an earlier run's rows included.
    pub fn summary(&self) -> Summary {
        let (rows, failed) = (self.earlier.rows + self.requests, self.earlier.failed + self.failed);
        Summary { rows, failed, unread_files: self.unread_files, time_for_rest: None }
    }

    /// Only the first call does anything: the run may end just as it is abandoned.
    pub fn close(&mut self, has_stopped_early: bool) -> Result<()> {
        let rows = self.summary().rows;
        if std::mem::take(&mut self.can_offer_resume) && has_stopped_early {
            let stopped = format!("Stopped after {rows} rows; the same command with ");
            self.notify.note(phrase!(stopped, Setting::Resume, " continues"));
        }
        let Some(mut file) = self.file.take() else { return Ok(()) };
        if rows == 0 && file.holds_earlier_output() {
            self.notify.warn("no row was judged, so the earlier statistics are kept".into());
            return Ok(());
        }
        let mut stats = json!({
            "requests": self.requests,
            "failed": self.failed,
            "decisions": self.engine.decisions,
            "tokens_evaluated": self.engine.tokens_evaluated,
            "tokens_reused": self.engine.tokens_reused,
            "load_seconds": self.engine.load_seconds,
            "scoring_seconds": self.engine.scoring_seconds,
            "x_model_seconds": self.engine.model_seconds,
            "x_images_encoded": self.engine.images_encoded,
            "x_layers_skipped": self.engine.layers_skipped,
            "x_kernel_share": self.engine.kernel_share,
            "x_resumed_requests": self.earlier.rows,
            "x_skipped_lines": self.skipped.total(),
        });
        if let Some(files) = self.skipped_files {
            stats["x_skipped_files"] = files.into();
        }
        Ok(file.write(&format!("{stats}\n"))?)
    }
}
