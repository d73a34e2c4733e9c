//! `jet rank`.

use std::num::NonZeroUsize;

use anyhow::ensure;
use jet_core::QuestionKind;
use jet_formats::Heading;

use crate::outcome::Outcome;
use crate::shell::{Event, RowFlags, Wanted, heading_text};

#[derive(clap::Args)]
pub struct Args {
    /// With options, levels or tags, rank by the weight of this one; repeat it for more
    #[arg(long, alias = "keep", value_name = "KEY", allow_negative_numbers = true)]
    by: Vec<String>,

    /// Print only the first N rows
    #[arg(long, value_name = "N")]
    top: Option<NonZeroUsize>,

    /// Put each row's weight or score before it, with a tab or as a table's first column
    #[arg(long)]
    show_weights: bool,

    #[command(flatten)]
    rows: RowFlags,
}

pub fn run(args: Args) -> anyhow::Result<Outcome> {
    let question = args.rows.question.question("rank")?;
    let kind = question.kind();
    let wanted = Wanted::new(&question, ("--by", &args.by), None, kind == QuestionKind::Choice)?;
    let mut run = args.rows.prepare("rank", question)?;
    let top = args.top.map_or(usize::MAX, usize::from);
    let (mut rows, mut first) = (Vec::new(), None::<Option<Heading>>);
    let has_failed = run.judge(false, |event| {
        match event {
            Event::Input(heading) => {
                let first = first.get_or_insert_with(|| heading.cloned());
                ensure!(
                    first.as_ref().map(columns) == heading.map(columns),
                    "the inputs have different headers, so their rows make no one table; rank each \
                     by itself"
                );
            }
            Event::Row(row, answer) => rows.push((wanted.weight(answer), row)),
        }
        if rows.len() / 2 > top {
            keep_best(&mut rows, top);
        }
        Ok(String::new())
    })?;
    keep_best(&mut rows, top);

    let heading = first.flatten();
    let delimiter = heading.as_ref().map_or('\t', |heading| heading.delimiter);
    let cell =
        |text: &str| if args.show_weights { format!("{text}{delimiter}") } else { String::new() };
    if let Some(heading) = &heading {
        let name =
            if kind == QuestionKind::Score && args.by.is_empty() { "score" } else { "weight" };
        run.print(&heading_text(heading, &cell(name), true))?;
    }
    for (weight, row) in rows {
        run.print(&(cell(&format!("{weight:.4}")) + &row))?;
    }
    Ok(if has_failed { Outcome::Failure } else { Outcome::Success })
}

fn columns(heading: &Heading) -> (&str, char) {
    (heading.line.trim_end(), heading.delimiter)
}

/// Equal rows stay in the input's order.
fn keep_best(rows: &mut Vec<(f64, String)>, most: usize) {
    rows.sort_by(|a, b| b.0.total_cmp(&a.0));
    rows.truncate(most);
}
