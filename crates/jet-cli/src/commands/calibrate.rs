//! `jet calibrate`.

use std::io::{self, Write};
use std::path::PathBuf;

use jet_core::Setting;
use jet_eval::{FitOptions, fit};
use jet_formats::OutputFile;

use crate::measuring::{MeasuringFlags, Need};
use crate::outcome::Outcome;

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
    let mut output =
        OutputFile::claim(Setting::Output, &args.output, &args.measuring.files_read())?;
    let need = if args.label_free { Need::ScoresOnly } else { Need::ScoresAndAnyLabels };
    let judged = args.measuring.gather(need, None)?;
    let corrected = args.measuring.labelled.corrected;
    let fitted = fit(&judged, FitOptions { pool: args.pool, corrected })?;
    output.replace(&(serde_json::to_string_pretty(&fitted.profile)? + "\n"))?;
    write!(io::stderr(), "{}", fitted.summary)?;
    fitted.warnings.iter().for_each(|warning| tracing::warn!("{warning}"));
    if fitted.could_pool > 0 {
        tracing::info!(
            "{} rows ask questions too rare for offsets, but share their criteria. \
             --pool fits offsets for them together.",
            fitted.could_pool
        );
    }
    Ok(Outcome::from_failures(judged.failed as u64))
}
