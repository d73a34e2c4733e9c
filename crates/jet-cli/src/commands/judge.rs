//! `jet judge` and `jet judge-multimodal`.

use std::io::{self, IsTerminal};
use std::path::PathBuf;

use clap::builder::RangedU64ValueParser;
use jet_formats::is_dash;
use jet_workflows::{JudgeOptions, OutputFormat, Review};

use crate::flags::{
    AgreementFlags, EngineFlags, ImageFlags, InputFlags, MODEL_RUN_FLAGS, OverwriteFlag,
    ServerFlag, one_of, probability,
};
use crate::interrupt;
use crate::outcome::Outcome;
use crate::progress;

#[derive(clap::Args)]
#[group(id = "judging")]
pub struct Args {
    #[command(flatten)]
    input: InputFlags,

    /// The JSONL that `jet judge` wrote for the same rows, to write again as a table or through a
    /// profile; then no model is loaded
    #[arg(long, value_name = "FILE", help_heading = "Input")]
    #[arg(conflicts_with_all = MODEL_RUN_FLAGS, conflicts_with_all = ["resume", "agreement"])]
    answers: Option<PathBuf>,

    #[command(flatten)]
    output: OutputFlags,

    #[command(flatten)]
    agreement: AgreementFlags,

    #[command(flatten)]
    server: ServerFlag,

    #[command(flatten)]
    engine: EngineFlags,

    /// The most requests that are scored together; only those already waiting are taken [default: 32, or 256
    /// where a head answers first]
    #[arg(long, value_name = "N", help_heading = "Batching")]
    #[arg(value_parser = RangedU64ValueParser::<usize>::new().range(1..))]
    batch_requests: Option<usize>,

    /// Prepare no request while the model works, and so take a stream's requests one at a time
    #[arg(long, help_heading = "Batching")]
    no_preparation_pipeline: bool,
}

#[derive(clap::Args)]
pub struct MultimodalArgs {
    #[command(flatten)]
    pub judging: Args,

    #[command(flatten)]
    pub images: ImageFlags,
}

#[derive(clap::Args)]
#[command(next_help_heading = "Output")]
struct OutputFlags {
    /// The file to write, or - for standard output
    #[arg(long, short, value_name = "FILE", default_value = "-")]
    output: PathBuf,

    /// How answers are written; all but jsonl need the same questions for every row [default: by the file's extension, or
    /// else jsonl]
    #[arg(long, value_name = "FORMAT", value_parser = one_of::<OutputFormat>())]
    output_format: Option<OutputFormat>,

    /// Start csv or tsv output with the byte-order mark that Excel needs to read UTF-8 [default:
    /// in a file, if the input has one]
    #[arg(long)]
    output_bom: bool,

    /// Write a table with more about each answer, and a column `check` that marks the doubtful rows
    #[arg(long)]
    review: bool,

    /// Under --review, mark the answers whose winner has a lower probability than this [default: for yes or
    /// no, 0.75 with jet-2b and 0.95 with another model; otherwise three times the runner-up's]
    #[arg(long, value_name = "P", value_parser = probability, requires = "review")]
    review_below: Option<f64>,

    /// Continue the output file that an interrupted run left, with the same input and settings
    #[arg(long)]
    resume: bool,

    /// Write counts and times to this file as JSON when the run ends
    #[arg(long, value_name = "FILE")]
    stats: Option<PathBuf>,

    #[command(flatten)]
    overwrite: OverwriteFlag,
}

/// With `images`, the rows themselves may name images.
pub fn run(args: Args, images: Option<ImageFlags>) -> anyhow::Result<Outcome> {
    let Args {
        input,
        answers,
        output,
        agreement,
        server,
        engine,
        batch_requests,
        no_preparation_pipeline,
    } = args;
    let mut job = input.job(images.iter().fold(engine.config(), |config, it| it.apply(config)))?;
    if answers.is_none() {
        job = server.apply(job)?;
    }
    (job.multimodal, job.overwrite) = (images.is_some(), output.overwrite.overwrite);
    let mut options = JudgeOptions::default();
    (options.output_format, options.output_bom) = (output.output_format, output.output_bom);
    options.review = output.review.then_some(Review { below: output.review_below });
    (options.resume, options.stats, options.answers) = (output.resume, output.stats, answers);
    (options.agreement, options.batch_requests) = (agreement.agreement(), batch_requests);
    options.no_preparation_pipeline = no_preparation_pipeline;

    // Answers that scroll past on the terminal, or an open prompt, must not be drawn over.
    if is_dash(&output.output) && io::stdout().is_terminal() {
        job.monitor.around_write = |write| progress::suspend(write);
    }
    interrupt::watch(job.monitor.clone());
    let judge = || job.judge(input.path(), &output.output, &options);
    let summary = progress::with_row_bar(&job.monitor, !input.reads_terminal(), judge)?;
    progress::sum_up_trial(summary, &job);
    Ok(Outcome::success_if(summary.failed == 0))
}
