//! `jet calibrate`.

use std::io::{self, Write};
use std::path::PathBuf;

use jet_core::Setting;
use jet_eval::{CalibrationOptions, calibrate};
use jet_formats::FileKind;

use crate::flags::OverwriteFlag;
use crate::measuring::{Gathered, MeasuringFlags, Need};
use crate::outcome::Outcome;
use crate::profiles::write_profile;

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
    measuring: MeasuringFlags,

    #[command(flatten)]
    overwrite: OverwriteFlag,
}

pub fn run(args: Args) -> anyhow::Result<Outcome> {
    let Args { pool, label_free, ref measuring, .. } = args;
    let mut outputs = args.overwrite.outputs(measuring.files_read(), measuring.labelled.limit());
    let mut output = outputs.atomic(Setting::Output, &args.output, FileKind::Profile)?;
    let need = if label_free { Need::ScoresOnly } else { Need::ScoresAndLabels };
    let Gathered { judged, rows, columns } = measuring.gather(need, None)?;
    let corrected = measuring.labelled.corrected;
    let mut fitted = calibrate(&judged, CalibrationOptions { pool, corrected, label_free })?;
    fitted.profile.set_rows(rows, columns);
    write_profile(&fitted.profile, &mut output, judged.failed, &args.overwrite)?;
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
