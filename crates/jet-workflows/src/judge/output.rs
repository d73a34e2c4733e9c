//! What a run writes: its rows as they come, and its statistics when it ends or is abandoned.

use std::sync::{Arc, Mutex, MutexGuard, PoisonError};
use std::thread::sleep;
use std::time::Duration;

use jet_core::wire::Rejected;
use jet_core::{Error, Setting, phrase};
use jet_engine::Stats;
use jet_formats::{AtomicFile, Destination, Input, Skipped};
use serde_json::json;

use crate::answerer::Answerer;
use crate::error::Result;
use crate::monitor::Monitor;
use crate::rows::{JudgedRow, Marks};

/// The run holds the lock while it writes a row, so that it is abandoned only between rows.
pub struct SharedOutput(Arc<Mutex<Output>>);

pub struct Output {
    pub destination: Destination,
    pub stats_file: Option<AtomicFile>,
    /// As of the last row.
    pub engine: Stats,
    pub marks: Marks,
    /// It goes on counting as the input is read.
    pub skipped_lines: Skipped,
    pub skipped_files: Option<u64>,
    pub can_offer_resume: bool,
    pub monitor: Monitor,
}

impl SharedOutput {
    pub fn new(output: Output) -> Self {
        let (monitor, output) = (output.monitor.clone(), Arc::new(Mutex::new(output)));
        // A run that fails to start drops its output, and with it a file that it has only claimed.
        let weak = Arc::downgrade(&output);
        monitor.on_abandon(move || {
            let Some(output) = weak.upgrade() else { return };
            // A write that does not end is to a pipe that nobody reads.
            let wait = |_: &_| sleep(Duration::from_millis(10));
            if let Some(mut output) = (0..30).find_map(|_| output.try_lock().inspect_err(wait).ok())
            {
                output.close(true).unwrap_or_else(|cause| output.monitor.warn(cause));
                // The lock is kept, so that no further row is begun.
                std::mem::forget(output);
            }
        });
        Self(output)
    }

    /// Begins the output, once the model has loaded.
    pub fn start(&self, answerer: &Answerer, input: &Input) -> Result<()> {
        // A fingerprint hashes the model's files, which takes too long to hold the lock for.
        let has_sidecar = self.lock().destination.has_sidecar();
        let fingerprint = has_sidecar.then(|| answerer.fingerprint()).transpose()?;
        let mut output = self.lock();
        output.destination.start(fingerprint)?;
        output.can_offer_resume = output.destination.is_resumable();
        (output.engine, output.skipped_files) = (answerer.stats(), input.skipped_files());
        Ok(())
    }

    pub fn lock(&self) -> MutexGuard<'_, Output> {
        self.0.lock().unwrap_or_else(PoisonError::into_inner)
    }
}

impl Output {
    pub fn write(&mut self, JudgedRow { outcome, cells, subject, .. }: JudgedRow) -> Result<()> {
        outcome.iter().for_each(|response| self.marks.add(response));
        let (spelling, around_write) = (self.monitor.spelling, self.monitor.around_write);
        let outcome = outcome.map_err(|it| Rejected { error: it.error.spelled(spelling), ..it });
        let mut written = Ok(());
        around_write(&mut || written = self.destination.write(&cells, subject, &outcome));
        Ok(written?)
    }

    /// Only the first call does anything: the run may end just as it is abandoned.
    pub fn close(&mut self, has_stopped_early: bool) -> Result<()> {
        let Destination { earlier, rows: requests, failed, .. } = self.destination;
        let rows = earlier.rows + requests;
        if std::mem::take(&mut self.can_offer_resume) && has_stopped_early {
            let stopped = format!("Stopped after {rows} rows; the same command with ");
            self.monitor.note(phrase!(stopped, Setting::Resume, " continues"));
        }
        if has_stopped_early {
            self.destination
                .stop_early()
                .unwrap_or_else(|cause| self.monitor.warn(Error::from(cause)));
        }
        let Some(mut file) = self.stats_file.take() else { return Ok(()) };
        if rows == 0 && file.holds_earlier_output() {
            self.monitor.warn("no row was judged, so the earlier statistics are kept");
            return Ok(());
        }
        let mut stats = json!({
            "requests": requests,
            "failed": failed,
            "decisions": self.engine.decisions,
            "tokens_evaluated": self.engine.tokens_evaluated,
            "tokens_reused": self.engine.tokens_reused,
            "load_seconds": self.engine.load_seconds,
            "scoring_seconds": self.engine.scoring_seconds,
            "x_model_seconds": self.engine.model_seconds,
            "x_images_encoded": self.engine.images_encoded,
            "x_layers_skipped": self.engine.layers_skipped,
            "x_kernel_share": self.engine.kernel_share,
            "x_passes": self.engine.passes,
            "x_head_share": self.marks.head_share(),
            "x_resumed_requests": earlier.rows,
            "x_skipped_lines": self.skipped_lines.total(),
        });
        if let Some(files) = self.skipped_files {
            stats["x_skipped_files"] = files.into();
        }
        Ok(file.write(&format!("{stats}\n"))?)
    }
}
