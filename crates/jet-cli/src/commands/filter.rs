//! `jet filter`.

use anyhow::ensure;
use jet_core::QuestionKind::{Choice, Score};

use crate::flags::weight;
use crate::outcome::Outcome;
use crate::shell::{Event, RowFlags, Wanted, heading_text};

#[derive(clap::Args)]
pub struct Args {
    /// With options, levels or tags, keep the rows that get this one; repeat it for more
    #[arg(long, value_name = "KEY", allow_negative_numbers = true)]
    keep: Vec<String>,

    /// The least weight that counts as a yes, or as the answer that is kept [default: 0.5, or the
    /// heaviest option or level]
    #[arg(long, value_name = "P", value_parser = weight)]
    threshold: Option<f64>,

    /// Keep the other rows instead. A row that fails is never kept
    #[arg(long)]
    invert: bool,

    /// Print only how many rows are kept
    #[arg(long, short)]
    count: bool,

    #[command(flatten)]
    rows: RowFlags,
}

pub fn run(args: Args) -> anyhow::Result<Outcome> {
    let question = args.rows.question.question("filter")?;
    let needs_keys = matches!(question.kind(), Choice | Score);
    let wanted = Wanted::new(&question, ("--keep", &args.keep), args.threshold, needs_keys)?;
    let mut run = args.rows.prepare("filter", question)?;
    let (mut kept, mut last_header) = (0_u64, None);
    let has_failed = run.judge(!args.count, |event| {
        let text = match event {
            Event::Input(Some(heading)) => {
                let before = last_header.replace(heading.line.trim_end().to_owned());
                let is_new = before != last_header;
                is_new.then(|| heading_text(heading, "", before.is_none() && kept == 0))
            }
            Event::Input(None) => None,
            Event::Row(row, answer) => {
                (wanted.is_met(answer) != args.invert).then_some(row).inspect(|_| kept += 1)
            }
        };
        Ok(text.filter(|_| !args.count).unwrap_or_default())
    })?;
    if args.count {
        run.print(&format!("{kept}\n"))?;
    }
    let unread = run.unread_files;
    ensure!(
        kept > 0 || unread == 0,
        "no row is kept, but {unread} of the files could not be judged, so there may be a match"
    );
    Ok(if has_failed { Outcome::Failure } else { Outcome::from_yes(kept > 0) })
}
