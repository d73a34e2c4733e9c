//! `jet eval`.

use std::path::PathBuf;

use jet_workflows::{ERROR_RATE, EvaluateOptions};

use crate::flags::{AnswersFlag, LabelledFlags, probability};
use crate::outcome::Outcome;

#[derive(clap::Args)]
pub struct Args {
    /// The share of wrong answers that you accept among those decided automatically
    #[arg(long, value_name = "SHARE", default_value_t = ERROR_RATE, value_parser = share)]
    error_rate: f64,

    /// Exit with 1 if any question's accuracy is lower than this, to fail a CI job
    #[arg(long, value_name = "P", value_parser = probability)]
    pub min_accuracy: Option<f64>,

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
    labelled: LabelledFlags,

    #[command(flatten)]
    saved: AnswersFlag,
}

pub fn run(args: Args) -> anyhow::Result<Outcome> {
    let mut options = EvaluateOptions::default();
    (options.answers, options.against) = (args.saved.answers, args.against);
    (options.output, options.json, options.report) = (Some(args.output), args.json, args.report);
    options.error_rate = Some(args.error_rate);
    let evaluation = args.labelled.run_job(|job, input| job.evaluate(input, &options))?;
    let least = args.min_accuracy.unwrap_or(0.0);
    let too_low: Vec<_> =
        evaluation.accuracies().filter(|&(_, accuracy)| accuracy < least).collect();
    for (id, accuracy) in &too_low {
        // Rounded up, it could seem to be enough.
        let accuracy = (accuracy * 1e4 + 1e-9).floor() / 1e4;
        tracing::error!("{id:?} has an accuracy of {accuracy:.4}, below --min-accuracy {least}");
    }
    Ok(Outcome::success_if(evaluation.failed == 0 && too_low.is_empty()))
}

fn share(text: &str) -> Result<f64, &'static str> {
    let share = text.parse().ok().filter(|share| (0.0..1.0).contains(share));
    share.ok_or("expected a share from 0 to below 1, such as 0.05 for 5%")
}
