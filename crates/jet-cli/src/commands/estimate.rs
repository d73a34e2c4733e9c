//! `jet estimate`.

use std::fs::File;

use anyhow::ensure;
use jet_workflows::EstimateOptions;

use crate::outcome::Outcome;
use crate::progress::with_row_bar;
use crate::search::{RowsFlags, reads_terminal};

#[derive(clap::Args)]
pub struct Args {
    /// Sample until each 95% interval reaches no further than this from its share
    #[arg(long, value_name = "M", default_value_t = EstimateOptions::default().margin)]
    margin: f64,

    /// Also give the shares for each value of this column, which the model does not see
    #[arg(long, value_name = "COLUMN")]
    group_by: Option<String>,

    /// Print the shares as one JSON object, in place of bars
    #[arg(long)]
    json: bool,

    // For the Python client, whose questions hold what the flags cannot: QUESTION is the path of a
    // questions file.
    #[arg(long, hide = true)]
    question_in_file: bool,

    #[command(flatten)]
    rows: RowsFlags,
}

pub fn run(args: Args) -> anyhow::Result<Outcome> {
    let question = if args.question_in_file {
        let mut questions = jet_formats::read_questions(File::open(&args.rows.question.text)?)?;
        ensure!(questions.len() == 1, "an estimate is for one question");
        questions.swap_remove_index(0).expect("there is one").1
    } else {
        args.rows.question.question("estimate")?
    };
    let (job, paths, mut output) = args.rows.job("estimate")?;
    let mut options = EstimateOptions::default();
    (options.margin, options.group_by) = (args.margin, args.group_by);
    let estimate = || job.estimate(&question, &paths, &options);
    let shares = with_row_bar(&job.monitor, !reads_terminal(&paths), estimate)?;
    if args.json {
        output.append(format!("{}\n", serde_json::json!(shares)).as_bytes())?;
        shares.notes().iter().for_each(|note| tracing::info!("{note}"));
    } else {
        output.append(shares.to_string().as_bytes())?;
    }
    Ok(Outcome::success_if(shares.failed == 0))
}
