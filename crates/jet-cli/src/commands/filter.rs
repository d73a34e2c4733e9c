//! `jet filter`.

use anyhow::ensure;
use jet_workflows::{FilterOptions, Summary};

use crate::flags::probability;
use crate::outcome::Outcome;
use crate::search::{Printing, SearchFlags};

#[derive(clap::Args)]
pub struct Args {
    /// With options, levels or tags, keep the rows that get this one; repeat it for more
    #[arg(long, value_name = "KEY", allow_negative_numbers = true)]
    keep: Vec<String>,

    /// The least probability that counts as a yes, or as the answer that is kept [default: 0.5, or
    /// the likeliest option or level]
    #[arg(long, value_name = "P", value_parser = probability)]
    threshold: Option<f64>,

    /// Keep the other rows instead. A row that fails is never kept
    #[arg(long)]
    invert: bool,

    /// Print only how many rows are kept
    #[arg(long, short)]
    count: bool,

    #[command(flatten)]
    search: SearchFlags,
}

pub fn run(args: Args) -> anyhow::Result<Outcome> {
    let question = args.search.question.question("filter")?;
    let mut options = FilterOptions::default();
    (options.keep, options.threshold, options.invert) = (args.keep, args.threshold, args.invert);
    let printing = if args.count { Printing::Count } else { Printing::AsJudged };
    let Summary { rows, failed, unread_files, .. } =
        args.search.run("filter", printing, |job, paths, print| {
            job.filter(&question, paths, &options, print)
        })?;
    ensure!(
        rows > 0 || unread_files == 0,
        "no row is kept, but {unread_files} of the files could not be judged, so there may be a match"
    );
    Ok(if failed > 0 { Outcome::Failure } else { Outcome::success_if(rows > 0) })
}
