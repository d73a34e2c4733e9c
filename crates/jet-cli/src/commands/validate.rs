//! `jet validate`.

use std::path::PathBuf;

use jet_workflows::{EngineConfig, ValidateOptions};

use crate::flags::{ImageFlags, InputFlags, OverwriteFlag};
use crate::outcome::Outcome;

#[derive(clap::Args)]
pub struct Args {
    /// Check the input as judge-multimodal reads it, with its images' files and sizes in bytes
    #[arg(long)]
    multimodal: bool,

    /// Also print each good row's id, state and labels as they were read
    #[arg(long)]
    show_rows: bool,

    /// The seed that --sample is drawn from
    #[arg(long, value_name = "N", default_value_t = EngineConfig::auto().seed)]
    seed: u64,

    /// Where the error lines go, or - for standard output
    #[arg(long, short, value_name = "FILE", default_value = "-")]
    output: PathBuf,

    #[command(flatten)]
    input: InputFlags,

    #[command(flatten)]
    images: ImageFlags,

    #[command(flatten)]
    overwrite: OverwriteFlag,
}

pub fn run(args: Args) -> anyhow::Result<Outcome> {
    let mut job = args.input.job(args.images.apply(EngineConfig::auto().seed(args.seed)))?;
    (job.multimodal, job.overwrite) = (args.multimodal, args.overwrite.overwrite);
    let mut options = ValidateOptions::default();
    options.show_rows = args.show_rows;
    Ok(Outcome::success_if(job.validate(args.input.path(), &args.output, &options)?.failed == 0))
}
