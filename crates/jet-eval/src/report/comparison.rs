//! The tables of a comparison between two runs.

use super::table::Table;
use crate::comparison::{Change, Comparison, Pair};
use crate::folds::MIN_ROWS;
use crate::row_name::RowName;

const CHANGES_SHOWN: usize = 20;
/// A smaller figure is printed as zero.
const UNSEEN: f64 = 0.0005;

pub(super) fn tables<'a>(
    questions: impl Iterator<Item = (&'a String, &'a Comparison)> + Clone,
) -> Vec<Table> {
    let figures: Vec<_> = questions.clone().flat_map(|(id, it)| figures(id, it)).collect();
    let summary = (!figures.is_empty()).then(|| Table {
        title: "Against the other run".into(),
        header: vec!["question", "figure", "rows", "other", "this", "difference", "this run is"],
        rows: figures,
    });
    let changes =
        questions.filter(|(_, it)| !it.changed.is_empty()).map(|(id, it)| changes(id, it));
    summary.into_iter().chain(changes).collect()
}

fn figures(id: &str, compared: &Comparison) -> Vec<Vec<String>> {
    let row = |(name, pair, better): (&str, Option<Pair>, f64)| {
        let Pair { this, other, difference } = pair?;
        let (value, low, high) = (difference.value, difference.low, difference.high);
        let verdict =
            match compared.rows < MIN_ROWS || (low - UNSEEN..=high + UNSEEN).contains(&0.0) {
                true => "not clearly different",
                false if value * better > 0.0 => "better",
                false => "worse",
            };
        Some(vec![
            id.to_owned(),
            name.to_owned(),
            compared.rows.to_string(),
            format!("{other:.3}"),
            format!("{this:.3}"),
            format!("{value:+.3} ({low:+.3} to {high:+.3})"),
            verdict.to_owned(),
        ])
    };
    let figures = [
        ("accuracy", Some(compared.accuracy), 1.0),
        ("micro F1", compared.micro_f1, 1.0),
        ("log loss", compared.log_loss, -1.0),
    ];
    figures.into_iter().filter_map(row).collect()
}

fn changes(id: &str, Comparison { fixed, broken, changed, .. }: &Comparison) -> Table {
    let rows = changed.iter().take(CHANGES_SHOWN).map(
        |Change { name, state, expected, other, this, effect }| {
            (name, [*effect, expected, other, this, state].map(String::from).into())
        },
    );
    let (header, rows) =
        RowName::lead(&["effect", "label", "other", "this", "state"], rows.collect());
    let more = if changed.len() > CHANGES_SHOWN { "; --json lists them all" } else { "" };
    let (id, count) = (crate::decision::excerpt(id, 80), changed.len());
    Table {
        title: format!("{id}: {count} changed, {fixed} fixed, {broken} broken{more}"),
        header,
        rows,
    }
}
