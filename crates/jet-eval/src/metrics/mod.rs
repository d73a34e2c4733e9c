//! How good a group of labelled decisions is.

mod case;
mod classes;
mod interval;
mod ranking;

use jet_core::QuestionKind;
use serde::Serialize;

pub(crate) use case::Case;
use classes::Classes;
pub use interval::Estimate;
pub use ranking::{Bin, Cut};

/// The figures for one question, or for all questions of one type.
#[derive(Debug, Clone, Serialize)]
pub struct Metrics {
    pub rows: usize,
    pub accuracy: Estimate,
    pub balanced_accuracy: Estimate,
    pub majority_baseline: f64,
    pub macro_f1: f64,
    pub log_loss: f64,
    pub brier: f64,
    pub calibration_error: f64,
    /// For noul, when both labels occur.
    pub auroc: Option<f64>,
    /// For score.
    pub mean_absolute_error: Option<f64>,
    /// The cut that accepts the most rows within the chosen error rate, if any does.
    pub automatic: Option<Cut>,
    pub reliability: Vec<Bin>,
    #[serde(skip)]
    pub(crate) cuts: Vec<Cut>,
}

impl Metrics {
    /// `cases` is not empty, and all are of `kind`.
    pub(crate) fn of(kind: QuestionKind, cases: &[Case], error_rate: f64) -> Self {
        let rows = cases.len();
        let mean =
            |value: &dyn Fn(&Case) -> f64| cases.iter().map(value).sum::<f64>() / rows as f64;
        let classes = Classes::count(cases);
        let reliability = ranking::reliability(cases);
        let cuts = ranking::cuts(cases);
        let is_noul = kind == QuestionKind::Noul;
        Self {
            rows,
            accuracy: Estimate::of_count(cases.iter().filter(|c| c.is_right()).count(), rows),
            balanced_accuracy: classes.balanced_accuracy(),
            majority_baseline: classes.majority_hits() as f64 / rows as f64,
            macro_f1: classes.macro_f1(),
            log_loss: mean(&|case| case.log_loss()),
            // A yes-or-no Brier score counts its one miss once, not once for each side.
            brier: mean(&|case| case.squared_error()) / if is_noul { 2.0 } else { 1.0 },
            calibration_error: ranking::calibration_error(&reliability),
            auroc: is_noul.then(|| ranking::auroc(cases)).flatten(),
            mean_absolute_error: (kind == QuestionKind::Score)
                .then(|| mean(&|case| case.level_error())),
            automatic: cuts.iter().rfind(|cut| cut.error.value <= error_rate).copied(),
            reliability,
            cuts,
        }
    }
}
