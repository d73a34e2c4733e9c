//! How good a group of labelled answers is.

mod counts;
mod graded;
mod interval;
mod ranking;
mod threshold;

use itertools::Itertools;
use jet_core::QuestionKind;
use serde::Serialize;

use crate::prediction::mean;
use crate::recall::Recall;
pub(crate) use counts::Counts;
pub(crate) use graded::{Graded, Outcome, outcomes};
pub(crate) use interval::Estimate;
pub(crate) use ranking::{Bin, Cut, auroc};
pub(crate) use threshold::fewest_rows;

/// The figures for one question, or for all questions of one type. For tags, a row is right if all
/// of them are, and the figures of probabilities count each tag as a yes or no. Those are absent where
/// a table of answers does not hold the probabilities that they need.
#[derive(Debug, Serialize)]
pub(crate) struct Metrics {
    pub rows: usize,
    pub accuracy: Estimate,
    pub balanced_accuracy: Estimate,
    pub majority_baseline: f64,
    pub macro_f1: f64,
    #[serde(flatten)]
    pub micro: Option<Micro>,
    pub log_loss: Option<f64>,
    pub brier: Option<f64>,
    pub calibration_error: Option<f64>,
    /// For noul and tags, when both labels occur.
    pub auroc: Option<f64>,
    /// For score.
    pub mean_absolute_error: Option<f64>,
    /// The cut that accepts the most rows and keeps to the chosen error rate on new ones, if any does.
    pub automatic: Option<Cut>,
    pub reliability: Vec<Bin>,
    #[serde(skip)]
    pub cuts: Vec<Cut>,
}

/// The figures of all tags counted together.
#[derive(Debug, Serialize)]
pub(crate) struct Micro {
    #[serde(skip)]
    pub counts: Counts,
    micro_precision: Option<f64>,
    micro_recall: Option<f64>,
    micro_f1: Option<f64>,
}

impl Metrics {
    /// `rows` is not empty, and all are of one type. A class is one key of one question, so that
    /// questions do not share their "true".
    pub fn new(rows: &[&Graded], error_rate: f64) -> Self {
        let (kind, outcomes) = (rows[0].case.asked.kind, outcomes(rows));
        let right = rows.iter().filter(|it| it.is_right()).count();
        let average = |value: &dyn Fn(&Outcome) -> f64| mean(outcomes.iter().map(|it| value(it)));
        let classes =
            outcomes.iter().map(|it| ((&it.case.asked.id, it.key(it.label)), it.is_right()));
        let f1 = Counts::by_key(rows).into_values().filter_map(Counts::f1).collect_vec();
        let counts = Counts::micro(rows.iter().map(|row| (row.label, &row.answer)));
        let is_exact = !rows[0].is_from_table;
        let has_all_probabilities = is_exact || kind == QuestionKind::Noul;
        let is_yes_or_no = kind.is_yes_or_no();
        let ranked = if rows[0].has_top_probability() { &outcomes[..] } else { &[] };
        let (reliability, cuts) = (ranking::reliability(ranked), ranking::cuts(ranked));
        Self {
            rows: rows.len(),
            accuracy: Estimate::of_count(right, rows.len()),
            balanced_accuracy: Recall::new(classes).balanced_accuracy(1.0),
            majority_baseline: majority_hits(rows) as f64 / rows.len() as f64,
            // With no tag in any label or answer, nothing was missed.
            macro_f1: if f1.is_empty() { 1.0 } else { mean(f1.into_iter()) },
            micro: (kind == QuestionKind::Tags).then(|| Micro {
                counts,
                micro_precision: counts.precision(),
                micro_recall: counts.recall(),
                micro_f1: counts.f1(),
            }),
            log_loss: is_exact.then(|| average(&|it| it.log_loss())),
            // A yes-or-no Brier score counts its one miss once, not once for each side.
            brier: has_all_probabilities
                .then(|| average(&|it| it.squared_error()) / if is_yes_or_no { 2.0 } else { 1.0 }),
            calibration_error: (!ranked.is_empty())
                .then(|| ranking::calibration_error(&reliability)),
            auroc: (is_yes_or_no && has_all_probabilities).then(|| auroc(&outcomes)).flatten(),
            mean_absolute_error: (kind == QuestionKind::Score && is_exact)
                .then(|| average(&|it| it.level_error())),
            automatic: threshold::choose(&cuts, outcomes.len(), error_rate),
            reliability,
            cuts,
        }
    }
}

/// How many rows each question's most common label gets right.
fn majority_hits(rows: &[&Graded]) -> usize {
    let labels = rows.iter().map(|Graded { case, label, .. }| {
        (&case.asked.id, case.asked.names(label).into_iter().sorted().collect_vec())
    });
    let counts = labels.counts().into_iter().map(|((id, _), count)| (id, count));
    counts.into_grouping_map().max().values().sum()
}
