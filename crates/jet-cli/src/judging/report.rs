//! What a run has done so far, and saying so when it ends.

use jet_engine::Stats;
use jet_formats::{AtomicFile, Finished, Skipped};
use serde_json::json;

pub struct Report {
    /// As of the last row.
    pub engine: Stats,
    earlier: Finished,
    skipped: Skipped,
    pub skipped_files: Option<u64>,
    requests: u64,
    failed: u64,
    stats_file: Option<AtomicFile>,
    can_offer_resume: bool,
}

impl Report {
    pub fn new(earlier: Finished, skipped: Skipped, stats_file: Option<AtomicFile>) -> Self {
        let engine = Stats::default();
        Self {
            engine,
            earlier,
            skipped,
            skipped_files: None,
            requests: 0,
            failed: 0,
            stats_file,
            can_offer_resume: false,
        }
    }

    /// For when the model has loaded and the output is begun.
    pub fn start(&mut self, engine: Stats, is_resumable: bool) {
        (self.engine, self.can_offer_resume) = (engine, is_resumable);
    }

    pub fn count_row(&mut self, is_failure: bool) {
        self.requests += 1;
        self.failed += u64::from(is_failure);
    }

    /// The rows in the output, an earlier run's included.
    pub fn all_rows(&self) -> u64 {
        self.earlier.rows + self.requests
    }

    pub fn all_failures(&self) -> u64 {
        self.earlier.failed + self.failed
    }

    /// Only the first call does anything: the run and its Ctrl-C handler may both get here.
    pub fn close(&mut self, has_stopped_early: bool) -> anyhow::Result<()> {
        if std::mem::take(&mut self.can_offer_resume) && has_stopped_early {
            let rows = self.all_rows();
            tracing::info!("Stopped after {rows} rows; the same command with --resume continues");
        }
        let Some(mut file) = self.stats_file.take() else { return Ok(()) };
        if self.all_rows() == 0 && file.holds_earlier_output() {
            tracing::warn!("no row was judged, so the earlier statistics are kept");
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
