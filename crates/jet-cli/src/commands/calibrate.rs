//! `jet calibrate`.

use std::path::PathBuf;

use jet_workflows::CalibrateOptions;

use crate::flags::{AnswersFlag, LabelledFlags};
use crate::outcome::Outcome;

#[derive(clap::Args)]
pub struct Args {
    /// The file for the profile, or - for standard output
    #[arg(long, short, value_name = "FILE", default_value = "-")]
    output: PathBuf,

    /// Use no labels, and remove each candidate's prior; only for answers that are about equally common
    #[arg(long)]
    label_free: bool,

    /// Fit one set of offsets for rare questions that differ only in their instructions, and apply
    /// it to unseen ones like them
    #[arg(long)]
    pool: bool,

    #[command(flatten)]
    labelled: LabelledFlags,

    #[command(flatten)]
    saved: AnswersFlag,
}

pub fn run(args: Args) -> anyhow::Result<Outcome> {
    let mut options = CalibrateOptions::default();
    (options.label_free, options.pool) = (args.label_free, args.pool);
    (options.answers, options.output) = (args.saved.answers, Some(args.output));
    args.labelled.run_job_and_summarise(|job, input| job.calibrate(input, &options))
}
