//! `jet filter`.

use anyhow::ensure;
use jet_workflows::{Context, FilterOptions, Summary};

use crate::flags::{AgreementFlags, OverwriteFlag, probability};
use crate::outcome::Outcome;
use crate::printer::Printing;
use crate::search::SearchFlags;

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
    #[arg(long, short = 'v', alias = "invert-match")]
    invert: bool,

    /// Stop judging a file once so many of its rows are kept
    #[arg(long, value_name = "N")]
    max_count: Option<u64>,

    /// Print only how many rows are kept; with -H, for each file
    #[arg(long, short, conflicts_with = "json", help_heading = "Output")]
    count: bool,

    /// Print only the name of each file in which a row is kept, and judge no more of it
    #[arg(long, short = 'l', conflicts_with = "json", help_heading = "Output")]
    files_with_matches: bool,

    /// Print nothing, and stop at the first row that is kept
    #[arg(long, short, help_heading = "Output")]
    quiet: bool,

    /// Also print N rows after each one that is kept
    #[arg(long, short = 'A', value_name = "N", conflicts_with = "json", help_heading = "Output")]
    after_context: Option<usize>,

    /// Also print N rows before each one that is kept
    #[arg(long, short = 'B', value_name = "N", conflicts_with = "json", help_heading = "Output")]
    before_context: Option<usize>,

    /// Also print N rows on either side
    #[arg(long, short = 'C', value_name = "N", conflicts_with = "json", help_heading = "Output")]
    context: Option<usize>,

    /// Log what Jet and llama.cpp are doing
    // It stands in for the global flag, whose -v means --invert here.
    #[arg(long, help_heading = "Logging")]
    verbose: bool,

    #[command(flatten)]
    search: SearchFlags,

    #[command(flatten)]
    agreement: AgreementFlags,

    #[command(flatten)]
    overwrite: OverwriteFlag,
}

pub fn run(args: Args) -> anyhow::Result<Outcome> {
    let question = args.search.rows.question.question("filter")?;
    let mut options = FilterOptions::default();
    (options.keep, options.threshold, options.invert) = (args.keep, args.threshold, args.invert);
    let printing = match () {
        () if args.quiet => Printing::Nothing,
        () if args.files_with_matches => Printing::Paths,
        () if args.count => Printing::Count,
        () => Printing::AsJudged,
    };
    (options.stops_at_first, options.first_of_each_file) = (args.quiet, args.files_with_matches);
    (options.max_count, options.agreement) = (args.max_count, args.agreement.agreement());
    let sides = [args.before_context, args.after_context].map(|side| side.or(args.context));
    if printing == Printing::AsJudged && sides != [None; 2] {
        let [before, after] = sides.map(Option::unwrap_or_default);
        options.context = Some(Context { before, after });
    }
    let Summary { rows, failed, unread_files, .. } =
        args.search.run("filter", printing, "weight", |job, paths, print| {
            let mut job = job.clone();
            job.overwrite = args.overwrite.overwrite;
            job.filter(&question, paths, &options, print)
        })?;
    ensure!(
        rows > 0 || unread_files == 0,
        "no row is kept, but {unread_files} of the files could not be judged, so there may be a match"
    );
    Ok(if failed > 0 { Outcome::Failure } else { Outcome::success_if(rows > 0) })
}
