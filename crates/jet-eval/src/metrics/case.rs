//! One answer beside its label, which is what every metric counts.

use jet_core::scoring::{first_mode, mean_level};

use crate::decision::Decision;

/// A decision that has a label, with both as positions among its keys.
#[derive(Clone, Copy)]
pub(crate) struct Case<'a> {
    pub decision: &'a Decision,
    pub label: usize,
    pub answer: usize,
}

/// The cases of each answer: one, or one for each tag.
pub(crate) fn answers<'a, 'b>(cases: &'a [Case<'b>]) -> impl Iterator<Item = &'a [Case<'b>]> {
    cases.chunk_by(|_, next| !next.decision.begins_answer())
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

    pub fn log_loss(&self) -> f64 {
        // The floor keeps one impossible label from making the mean infinite.
        self.decision.weights[self.label].max(f64::EPSILON).recip().ln()
    }

    pub(super) fn squared_error(&self) -> f64 {
        let miss = |(i, weight): (usize, &f64)| (weight - f64::from(i == self.label)).powi(2);
        self.decision.weights.iter().enumerate().map(miss).sum()
    }

    pub(super) fn level_error(&self) -> f64 {
        (mean_level(&self.decision.weights) - self.label as f64).abs()
    }
}
