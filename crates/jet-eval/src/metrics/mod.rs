//! How good a group of labelled decisions is.

mod classes;
mod interval;
mod ranking;

use jet_core::QuestionKind;
use jet_core::scoring::first_mode;
use serde::Serialize;

use crate::decision::Decision;
use classes::Classes;
pub use interval::Estimate;
pub use ranking::{Bin, Cut};

/// A decision that has a label, with both as positions among its keys.
#[derive(Clone, Copy)]
pub(crate) struct Case<'a> {
    pub decision: &'a Decision,
    pub label: usize,
    pub answer: usize,
}

impl<'a> Case<'a> {
    pub fn of(decision: &'a Decision) -> Option<Self> {
        Some(Self { decision, label: decision.label?, answer: first_mode(&decision.weights) })
    }

    pub fn is_right(&self) -> bool {
        self.label == self.answer
    }

    pub fn top_weight(&self) -> f64 {
        self.decision.weights[self.answer]
    }

    pub fn expected_key(&self) -> &'a str {
        &self.decision.keys[self.label]
    }

    pub fn answered_key(&self) -> &'a str {
        &self.decision.keys[self.answer]
    }

    fn log_loss(&self) -> f64 {
        // The floor keeps one impossible label from making the mean infinite.
        self.decision.weights[self.label].max(f64::EPSILON).recip().ln()
    }

    fn squared_error(&self) -> f64 {
        let miss = |(i, weight): (usize, &f64)| (weight - f64::from(i == self.label)).powi(2);
        self.decision.weights.iter().enumerate().map(miss).sum()
    }

    fn level_error(&self) -> f64 {
        let score: f64 = self.decision.weights.iter().enumerate().map(|(i, p)| i as f64 * p).sum();
        (score - self.label as f64).abs()
    }
}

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
