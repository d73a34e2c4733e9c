//! A run's answers beside those of another run to the same labelled rows.

use indexmap::IndexMap;
use jet_core::QuestionKind;
use serde::Serialize;

use crate::case::Quote;

use crate::groups::group_by;
use crate::metrics::{Counts, Estimate, Graded, Outcome};
use crate::prediction::{mean, standard_error};
use crate::run::Decision;

/// One question in both runs. It counts only the rows that both answered.
#[derive(Debug, Serialize)]
pub(crate) struct Comparison {
    pub rows: usize,
    pub accuracy: Pair,
    /// For tags.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub micro_f1: Option<Pair>,
    /// None if either run is a table.
    pub log_loss: Option<Pair>,
    /// The rows that only this run gets right.
    pub fixed: usize,
    /// The rows that only the other does.
    pub broken: usize,
    pub changed: Vec<Change>,
}

#[derive(Debug, Clone, Copy, Serialize)]
pub(crate) struct Pair {
    pub this: f64,
    pub other: f64,
    /// `this` less `other`.
    pub difference: Estimate,
}

/// A row whose answers differ.
#[derive(Debug, Serialize)]
pub(crate) struct Change {
    #[serde(flatten)]
    pub row: Quote,
    pub expected: String,
    pub other: String,
    pub this: String,
    pub effect: &'static str,
}

/// By question id. It is empty if no decision has a baseline.
pub(crate) fn compare(decisions: &[Decision]) -> IndexMap<String, Comparison> {
    let rows = decisions.iter().filter_map(|Decision { case, answer, baseline }| {
        Some([Graded::new(case, baseline.as_ref()?)?, Graded::new(case, answer)?])
    });
    let questions = group_by(rows, |[row, _]| row.case.asked.id.clone());
    questions.into_iter().map(|(id, rows)| (id, Comparison::new(&rows))).collect()
}

impl Comparison {
    /// Each row has the other run's answer first.
    fn new(rows: &[[Graded; 2]]) -> Self {
        let changed: Vec<_> = rows.iter().filter_map(change).collect();
        let [fixed, broken] = ["fixed", "broken"]
            .map(|effect| changed.iter().filter(|change| change.effect == effect).count());
        let difference = Estimate::of_paired_counts(fixed, broken, rows.len());
        let are_tags = rows[0][0].case.asked.kind == QuestionKind::Tags;
        let log_loss = |row: &Graded| mean(row.outcomes.iter().map(Outcome::log_loss));
        Self {
            rows: rows.len(),
            accuracy: Pair { difference, ..means(rows, |row| f64::from(row.is_right())) },
            micro_f1: are_tags.then(|| micro_f1(rows)),
            log_loss: rows[0].iter().all(|it| !it.is_from_table).then(|| means(rows, log_loss)),
            fixed,
            broken,
            changed,
        }
    }
}

fn means(rows: &[[Graded; 2]], figure: impl Fn(&Graded) -> f64) -> Pair {
    let [other, this] = [0, 1].map(|run| mean(rows.iter().map(|row| figure(&row[run]))));
    let gains = rows.iter().map(|[other, this]| figure(this) - figure(other));
    Pair { this, other, difference: Estimate::around(this - other, standard_error(gains)) }
}

/// A row's tags err together, so the interval is a jackknife over rows.
fn micro_f1(rows: &[[Graded; 2]]) -> Pair {
    let counts = |rows: &[[Graded; 2]], run: usize| {
        Counts::micro(rows.iter().map(|row| (row[run].label, &row[run].answer)))
    };
    let all = [0, 1].map(|run| counts(rows, run));
    let without = |part| [0, 1].map(|run| all[run].f1_without(counts(part, run)).unwrap_or(1.0));
    let [other, this] = without(&[]);
    let scaled = rows.chunks(1).map(without).map(|[a, b]| (rows.len() - 1) as f64 * (b - a));
    let difference = Estimate::around(this - other, standard_error(scaled));
    Pair { this, other, difference }
}

fn change([other, this]: &[Graded; 2]) -> Option<Change> {
    let text = |label| this.case.asked.names(label).join(";");
    (this.answer != other.answer).then(|| Change {
        row: this.case.row.quote.clone(),
        expected: text(this.label),
        other: text(&other.answer),
        this: text(&this.answer),
        effect: match (this.is_right(), other.is_right()) {
            (true, _) => "fixed",
            (_, true) => "broken",
            _ => "still wrong",
        },
    })
}
