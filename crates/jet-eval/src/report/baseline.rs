//! The tables of a comparison between two runs.

use indexmap::IndexMap;

use super::{Table, figure};
use crate::baseline::{Change, Comparison, Pair};
use crate::groups::MIN_ROWS;
use crate::metrics::Estimate;
use crate::text::excerpt;

const CHANGES_SHOWN: usize = 20;
/// A smaller figure is printed as zero.
const TINY: f64 = 0.0005;

pub(super) fn tables(questions: &IndexMap<String, Comparison>) -> Vec<Table> {
    let header = ["question", "figure", "rows", "other", "this", "difference", "this run is"];
    let summary =
        Table::new("Against the other run", &header, questions.iter().flat_map(figures).collect());
    [summary].into_iter().chain(questions.iter().map(changes)).collect()
}

fn figures((id, compared): (&String, &Comparison)) -> Vec<Vec<String>> {
    let row = |(name, pair, better): (&str, Option<Pair>, f64)| {
        let Pair { this, other, difference: Estimate { value, low, high } } = pair?;
        let verdict = match compared.rows < MIN_ROWS || (low - TINY..=high + TINY).contains(&0.0) {
            true => "not clearly different",
            false if value * better > 0.0 => "better",
            false => "worse",
        };
        let difference = format!("{value:+.3} ({low:+.3} to {high:+.3})");
        let [rows, other, this] = [compared.rows.to_string(), figure(other), figure(this)];
        Some(vec![id.clone(), name.into(), rows, other, this, difference, verdict.into()])
    };
    let figures = [
        ("accuracy", Some(compared.accuracy), 1.0),
        ("micro F1", compared.micro_f1, 1.0),
        ("log loss", compared.log_loss, -1.0),
    ];
    figures.into_iter().filter_map(row).collect()
}

fn changes((id, Comparison { fixed, broken, changed, .. }): (&String, &Comparison)) -> Table {
    let rows = changed.iter().map(|Change { row, expected, other, this, effect }| {
        (row, [*effect, expected, other, this].map(String::from).into())
    });
    let (id, count) = (excerpt(id, 80), changed.len());
    let more = if count > CHANGES_SHOWN { "; --json lists them all" } else { "" };
    let title = format!("{id}: {count} changed, {fixed} fixed, {broken} broken{more}");
    let rows: Vec<_> = rows.take(CHANGES_SHOWN).collect();
    Table::quoting(&title, &["effect", "label", "other", "this"], &rows)
}
