//! `jet eval`.

use std::path::PathBuf;

use anyhow::Context;
use jet_core::Setting;
use jet_eval::Evaluation;
use jet_formats::FileKind;

use crate::flags::OverwriteFlag;
use crate::measuring::{MeasuringFlags, Need};
use crate::outcome::Outcome;

#[derive(clap::Args)]
pub struct Args {
    /// The share of wrong answers that you accept among those decided automatically
    #[arg(long, value_name = "SHARE", default_value_t = 0.05, value_parser = share)]
    error_rate: f64,

    /// What another run of `jet judge` wrote for the same rows, to compare with row by row
    #[arg(long, value_name = "FILE")]
    against: Option<PathBuf>,

    /// Print the figures as one JSON object, in place of tables
    #[arg(long)]
    json: bool,

    /// Also write one self-contained HTML page, with plots and the most confident mistakes
    #[arg(long, value_name = "FILE")]
    report: Option<PathBuf>,

    /// The file for the figures, or - for standard output
    #[arg(long, short, value_name = "FILE", default_value = "-")]
    output: PathBuf,

    #[command(flatten)]
    measuring: MeasuringFlags,

    #[command(flatten)]
    overwrite: OverwriteFlag,
}

pub fn run(args: Args) -> anyhow::Result<Outcome> {
    let mut in_use = args.measuring.files_read();
    in_use.extend(args.against.clone());
    let mut outputs = args.overwrite.outputs(in_use, args.measuring.labelled.limit());
    let mut output = outputs.atomic(Setting::Output, &args.output, FileKind::Figures)?;
    let claim_report = |path| outputs.atomic(Setting::Report, path, FileKind::EvalReport);
    let report = args.report.as_deref().map(claim_report).transpose()?;

    let judged = args.measuring.gather(Need::Labels, args.against.as_deref())?.judged;
    let evaluation = Evaluation::new(&judged, args.error_rate)?;
    // The page first: a reader of the figures that closes its pipe ends Jet.
    if let Some(mut report) = report {
        report.write(&evaluation.to_html().context("cannot lay out the report")?)?;
    }
    let figures =
        if args.json { serde_json::to_string(&evaluation)? + "\n" } else { evaluation.to_string() };
    output.write(&figures)?;
    Ok(Outcome::from_failures(judged.failed as u64))
}

fn share(text: &str) -> Result<f64, &'static str> {
    let share = text.parse().ok().filter(|share| (0.0..1.0).contains(share));
    share.ok_or("expected a share from 0 to below 1, such as 0.05 for 5%")
}
