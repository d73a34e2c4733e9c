//! `jet calibrate`.

use std::io::{self, Write};
use std::path::PathBuf;

use jet_eval::{FitOptions, fit};

use crate::Outcome;
use crate::measuring::{MeasuringFlags, Need};
use crate::output_file::OutputFile;

#[derive(clap::Args)]
pub struct Args {
    /// The file for the profile, or - for standard output
    #[arg(long, short, value_name = "FILE", default_value = "-")]
    output: PathBuf,

    /// Ignore any labels, and only remove each candidate's prior
    #[arg(long)]
    label_free: bool,

    /// Fit one set of offsets for rare questions that differ only in their instructions, and apply
    /// it to unseen ones like them
    #[arg(long)]
    pool: bool,

    #[command(flatten)]
    measuring: MeasuringFlags,
}

pub fn run(args: Args) -> anyhow::Result<Outcome> {
    let mut output = OutputFile::claim("--output", &args.output, &args.measuring.files_read())?;
    let need = if args.label_free { Need::ScoresOnly } else { Need::ScoresAndAnyLabels };
    let judged = args.measuring.gather(need)?;
    let fitted = fit(&judged, FitOptions { pool: args.pool })?;
    output.replace(&(serde_json::to_string_pretty(&fitted.profile)? + "\n"))?;
    write!(io::stderr(), "{}", fitted.summary)?;
    Ok(Outcome::from_failures(judged.failed as u64))
}
