//! `jet learn`. The work is `Job::learn`, in `jet-workflows/src/learn`.

use std::path::PathBuf;

use anyhow::ensure;
use jet_workflows::LearnOptions;

use crate::flags::LabelledFlags;
use crate::outcome::Outcome;

#[derive(clap::Args)]
pub struct Args {
    /// The file for the profile, or - for standard output
    #[arg(long, short, value_name = "FILE", default_value = "-")]
    output: PathBuf,

    /// What `jet judge` wrote for the same rows; its answers label the rows that have no label
    #[arg(long, value_name = "FILE")]
    teacher: Option<PathBuf>,

    /// Keep the rows' hidden states in this file, so that the next run reads only new rows
    #[arg(long, value_name = "FILE")]
    cache: Option<PathBuf>,

    /// The most unlabelled rows that are read for each question, to find those worth labelling next
    #[arg(long, value_name = "N", default_value_t = LearnOptions::default().unlabelled)]
    unlabelled: usize,

    /// Learn rare questions that differ only in their instructions together, and apply that to
    /// unseen ones like them
    #[arg(long)]
    pool: bool,

    /// Also measure the profile on these labelled rows, which are read as the input is
    #[arg(long, value_name = "FILE")]
    test: Option<PathBuf>,

    /// Also write what was learned, with longer lists of rows, as one JSON object
    #[arg(long, value_name = "FILE")]
    report: Option<PathBuf>,

    // `jet calibrate` takes this flag, so people will try it here. It is only refused, with advice.
    #[arg(long, hide = true)]
    answers: Option<PathBuf>,

    // The input, its questions and the flags of the model, from which the `Job` is made.
    #[command(flatten)]
    labelled: LabelledFlags,
}

pub fn run(args: Args) -> anyhow::Result<Outcome> {
    ensure!(
        args.answers.is_none(),
        "saved answers hold no hidden states; --teacher FILE takes them as the labels"
    );
    let mut options = LearnOptions::default();
    options.teacher = args.teacher;
    options.cache = args.cache;
    options.unlabelled = args.unlabelled;
    options.pool = args.pool;
    options.test = args.test;
    options.output = Some(args.output);
    options.report = args.report;
    args.labelled.run_job_and_summarise(|job, input| job.learn(input, &options))
}
