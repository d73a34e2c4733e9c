//! How good a group of labelled decisions is.

mod case;
mod classes;
mod counts;
mod interval;
mod ranking;
pub(crate) mod tags;
mod threshold;

use jet_core::QuestionKind;
use serde::Serialize;

pub(crate) use case::{Case, answers};
use classes::Classes;
pub(crate) use counts::Counts;
pub use interval::Estimate;
pub use ranking::{Bin, Cut};
pub use tags::Micro;
pub(crate) use threshold::fewest_rows;

/// The figures for one question, or for all questions of one type. For tags, a row is right if
/// all of them are, and the figures of weights count each tag as a yes or no. Those are absent where a
/// table of answers does not hold the weights that they need.
#[derive(Debug, Clone, Serialize)]
pub struct Metrics {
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
    pub(crate) cuts: Vec<Cut>,
}

impl Metrics {
    /// `cases` is not empty, and all are of `kind`.
    pub(crate) fn of(kind: QuestionKind, cases: &[Case], error_rate: f64) -> Self {
        let (rows, are_tags) = (answers(cases).count(), kind == QuestionKind::Tags);
        let right = answers(cases).filter(|row| row.iter().all(Case::is_right)).count();
        let mean = |value: &dyn Fn(&Case) -> f64| {
            cases.iter().map(value).sum::<f64>() / cases.len() as f64
        };
        let classes = Classes::count(cases);
        let is_exact = !cases[0].decision.is_from_table;
        let has_all_weights = is_exact || kind == QuestionKind::Noul;
        let ranked = if cases[0].decision.has_top_weight() { cases } else { &[] };
        let (reliability, cuts) = (ranking::reliability(ranked), ranking::cuts(ranked));
        let is_noul = kind == QuestionKind::Noul || are_tags;
        let (majority_hits, macro_f1) = match are_tags {
            true => (tags::majority_hits(cases), tags::macro_f1(cases)),
            false => (classes.majority_hits(), classes.macro_f1()),
        };
        Self {
            rows,
            accuracy: Estimate::of_count(right, rows),
            balanced_accuracy: classes.balanced_accuracy(),
            majority_baseline: majority_hits as f64 / rows as f64,
            macro_f1,
            micro: are_tags.then(|| tags::micro(cases)),
            log_loss: is_exact.then(|| mean(&|case| case.log_loss())),
            // A yes-or-no Brier score counts its one miss once, not once for each side.
            brier: has_all_weights
                .then(|| mean(&|case| case.squared_error()) / if is_noul { 2.0 } else { 1.0 }),
            calibration_error: (!ranked.is_empty())
                .then(|| ranking::calibration_error(&reliability)),
            auroc: (is_noul && has_all_weights).then(|| ranking::auroc(cases)).flatten(),
            mean_absolute_error: (kind == QuestionKind::Score && is_exact)
                .then(|| mean(&|case| case.level_error())),
            automatic: threshold::choose(&cuts, cases.len(), error_rate),
            reliability,
            cuts,
        }
    }
}
