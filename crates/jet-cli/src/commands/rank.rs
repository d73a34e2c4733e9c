//! `jet rank`.

use std::num::NonZeroUsize;

use jet_workflows::{QuestionKind, RankOptions};

use crate::outcome::Outcome;
use crate::printer::Printing;
use crate::search::SearchFlags;

#[derive(clap::Args)]
pub struct Args {
    /// With options, levels or tags, rank by the probability of this one; repeat it for more
    #[arg(long, alias = "keep", value_name = "KEY", allow_negative_numbers = true)]
    by: Vec<String>,

    /// Print only the first N rows
    #[arg(long, value_name = "N")]
    top: Option<NonZeroUsize>,

    #[command(flatten)]
    search: SearchFlags,
}

pub fn run(args: Args) -> anyhow::Result<Outcome> {
    let question = args.search.rows.question.question("rank")?;
    let is_score = question.kind() == QuestionKind::Score && args.by.is_empty();
    let column = if is_score { "score" } else { "weight" };
    let mut options = RankOptions::default();
    (options.by, options.top) = (args.by, args.top.map(usize::from));
    let summary = args.search.run("rank", Printing::AtEnd, column, |job, paths, print| {
        job.rank(&question, paths, &options, print)
    })?;
    Ok(if summary.failed > 0 { Outcome::Failure } else { Outcome::Success })
}
