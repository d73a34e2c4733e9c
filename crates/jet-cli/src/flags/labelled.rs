//! The flags of the commands that read labelled rows and have a model answer them.

use std::io::{self, Write};
use std::path::{Path, PathBuf};

use jet_workflows::{Error, Fitted, Job};

use super::OverwriteFlag;
use super::engine::{EngineFlags, MODEL_RUN_FLAGS};
use super::images::ImageFlags;
use super::input::InputFlags;
use crate::outcome::Outcome;
use crate::progress::with_row_bar;

#[derive(clap::Args)]
pub struct LabelledFlags {
    #[command(flatten)]
    input: InputFlags,

    /// The input is a table that `jet judge` wrote and you corrected; its answers are the labels
    #[arg(long, help_heading = "Input")]
    corrected: bool,

    /// Read the rows' images, as `jet judge-multimodal` does
    #[arg(long, help_heading = "Input")]
    multimodal: bool,

    #[command(flatten)]
    engine: EngineFlags,

    #[command(flatten)]
    images: ImageFlags,

    #[command(flatten)]
    overwrite: OverwriteFlag,
}

#[derive(clap::Args)]
pub struct AnswersFlag {
    /// What `jet judge` wrote for the same rows, as JSON lines or, for eval, a table; then no model is
    /// loaded
    #[arg(long, value_name = "FILE", help_heading = "Input")]
    #[arg(conflicts_with_all = MODEL_RUN_FLAGS)]
    pub answers: Option<PathBuf>,
}

impl LabelledFlags {
    /// Runs a workflow on the input, with a progress bar.
    pub fn run_job<T>(
        &self,
        workflow: impl FnOnce(&Job, &Path) -> Result<T, Error>,
    ) -> anyhow::Result<T> {
        let engine = self.images.apply(self.engine.config());
        let mut job = self.input.job(engine)?;
        job.corrected = self.corrected;
        job.multimodal = self.multimodal;
        job.overwrite = self.overwrite.overwrite;
        Ok(with_row_bar(&job.monitor, true, || workflow(&job, self.input.path()))?)
    }

    /// Runs a workflow that fits a profile, and prints its summary.
    pub fn run_job_and_summarise(
        &self,
        workflow: impl FnOnce(&Job, &Path) -> Result<Fitted, Error>,
    ) -> anyhow::Result<Outcome> {
        let Fitted { summary, warnings, failed, .. } = self.run_job(workflow)?;
        write!(io::stderr(), "{summary}")?;
        warnings.iter().for_each(|warning| tracing::warn!("{warning}"));
        Ok(Outcome::success_if(failed == 0))
    }
}
