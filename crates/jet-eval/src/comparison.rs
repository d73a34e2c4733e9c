//! Two runs' answers to the same labelled rows, side by side.

use indexmap::IndexMap;
use serde::Serialize;

use crate::decision::Decision;
use crate::held_out::{Gain, mean};
use crate::metrics::{Case, Counts, Estimate, answers, tags};
use crate::row_name::RowName;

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
    pub name: RowName,
    pub state: String,
    pub expected: String,
    pub other: String,
    pub this: String,
    pub effect: &'static str,
}

/// By question id. It is empty if no decision has a rival.
pub(crate) fn compare(decisions: &[Decision]) -> IndexMap<String, Comparison> {
    let mut by_question = IndexMap::<_, (Vec<Case>, Vec<Decision>)>::new();
    for case in decisions.iter().filter_map(Case::of) {
        let Some(weights) = case.decision.rival.clone() else { continue };
        let (these, others) = by_question.entry(case.decision.id.clone()).or_default();
        these.push(case);
        others.push(Decision { weights, ..case.decision.clone() });
    }
    let compared = |(id, (these, others)): (_, (Vec<Case>, Vec<Decision>))| {
        (id, Comparison::of(&these, &others.iter().filter_map(Case::of).collect::<Vec<_>>()))
    };
    by_question.into_iter().map(compared).collect()
}

type Rows<'a> = [(&'a [Case<'a>], &'a [Case<'a>])];

impl Comparison {
    fn of(these: &[Case], others: &[Case]) -> Self {
        let rows: Vec<_> = answers(these).zip(answers(others)).collect();
        let changed: Vec<_> = rows.iter().filter_map(|(this, other)| change(this, other)).collect();
        let [fixed, broken] = [FIXED, BROKEN]
            .map(|effect| changed.iter().filter(|change| change.effect == effect).count());
        let accuracy = Pair {
            difference: Estimate::of_paired_counts(fixed, broken, rows.len()),
            ..means(&rows, |row| f64::from(is_right(row)))
        };
        let has_table = these[0].decision.is_from_table || these[0].decision.is_rival_from_table;
        Self {
            rows: rows.len(),
            accuracy,
            micro_f1: these[0].decision.tag.map(|_| micro_f1(&rows)),
            log_loss: (!has_table)
                .then(|| means(&rows, |row| mean(row.iter().map(Case::log_loss)))),
            fixed,
            broken,
            changed,
        }
    }
}

const FIXED: &str = "fixed";
const BROKEN: &str = "broken";

fn is_right(row: &[Case]) -> bool {
    row.iter().all(Case::is_right)
}

fn means(rows: &Rows, figure: impl Fn(&[Case]) -> f64) -> Pair {
    let gain = Gain::among(rows.iter().map(|(this, other)| figure(this) - figure(other)));
    let this = mean(rows.iter().map(|(this, _)| figure(this)));
    Pair {
        this,
        other: this - gain.mean,
        difference: Estimate::around(gain.mean, gain.standard_error),
    }
}

/// A row's tags err together, so the interval is a jackknife over rows.
fn micro_f1(rows: &Rows) -> Pair {
    let counts: Vec<_> =
        rows.iter().map(|&(this, other)| [this, other].map(tags::counts)).collect();
    let all: [Counts; 2] = [0, 1].map(|run| counts.iter().map(|row| row[run]).sum());
    let without =
        |row: [Counts; 2]| [0, 1].map(|run| all[run].without(row[run]).f1().unwrap_or(1.0));
    let [this, other] = without(Default::default());
    let scaled =
        counts.iter().map(|&row| without(row)).map(|[a, b]| (rows.len() - 1) as f64 * (a - b));
    Pair {
        this,
        other,
        difference: Estimate::around(this - other, Gain::among(scaled).standard_error),
    }
}

fn change(this: &[Case], other: &[Case]) -> Option<Change> {
    if this.iter().zip(other).all(|(this, other)| this.answer == other.answer) {
        return None;
    }
    let text = |row: &[Case], position: fn(&Case) -> usize| match row {
        [only] if only.decision.tag.is_none() => only.decision.keys[position(only)].clone(),
        _ => {
            let chosen = row.iter().filter(|case| position(case) == 0);
            chosen.filter_map(|case| case.decision.tag_key()).collect::<Vec<_>>().join(";")
        }
    };
    let Decision { name, state, .. } = this[0].decision;
    Some(Change {
        name: name.clone(),
        state: state.clone(),
        expected: text(this, |case| case.label),
        other: text(other, |case| case.answer),
        this: text(this, |case| case.answer),
        effect: match (is_right(this), is_right(other)) {
            (true, _) => FIXED,
            (_, true) => BROKEN,
            _ => "still wrong",
        },
    })
}
