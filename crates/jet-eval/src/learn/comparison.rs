//! Decides among a head alone, a head stacked with the zero-shot answer, and calibrating.

use crate::prediction::{Prediction, log_loss, recall, sure_gain};

/// The share of the log loss that is worth each doubling of speed.
const PRICE_OF_TIME: f64 = 0.04;
/// No speed is worth more accuracy than this.
const MOST_ACCURACY_LOST: f64 = 0.01;
/// Less log loss than this changes next to no answer, and is not worth a zero-shot answer's time.
const LEAST_GAIN: f64 = 0.03;

#[derive(Clone, Copy, PartialEq, Eq)]
pub(super) enum Method {
    HeadAlone,
    Stacked,
}

/// Cross-validated predictions for the same rows.
pub(super) struct Comparison {
    /// The zero-shot answer as calibrating leaves it, and at the temperature that stacking would give
    /// it. A head must not get the credit for that.
    pub baselines: [Vec<Prediction>; 2],
    pub stacked: Vec<Prediction>,
    /// None if it could never give some option.
    pub alone: Option<Vec<Prediction>>,
    /// How many times as fast as the others the head alone is.
    pub speed_up: f64,
    /// How many of the rows tell as much as one would without copies.
    pub design_effect: f64,
    pub zero_shot_has_skill: bool,
}

impl Comparison {
    /// None if calibrating is best.
    pub fn winner(&self) -> Option<Method> {
        let time = PRICE_OF_TIME * self.speed_up.max(1.0).log2();
        let beats_baselines = |new: &[Prediction], errors: f64, allowance: f64| {
            self.baselines.iter().all(|old| {
                let lost = recall(old).selection_score() - recall(new).selection_score();
                let gain = sure_gain(new, old, errors * self.design_effect.sqrt());
                lost <= MOST_ACCURACY_LOST + 1e-12 && gain > -allowance * log_loss(old)
            })
        };
        // A stack starts from the zero-shot answer and so risks little. A model that is mostly right
        // shows its gain in a few rows, which a test against noise would pass over.
        let may_stack = beats_baselines(&self.stacked, 0.0, 0.0);
        // Few rows understate their own noise. But there is less to lose against a mere guess.
        let errors =
            if self.zero_shot_has_skill { 1.0 + 10.0 / self.stacked.len() as f64 } else { 0.7 };
        let Some(alone) = self.alone.as_ref().filter(|it| beats_baselines(it, errors, time)) else {
            return may_stack.then_some(Method::Stacked);
        };
        let is_worth_its_time =
            sure_gain(&self.stacked, alone, 1.0) > LEAST_GAIN + time * log_loss(alone);
        Some(if may_stack && is_worth_its_time { Method::Stacked } else { Method::HeadAlone })
    }
}
