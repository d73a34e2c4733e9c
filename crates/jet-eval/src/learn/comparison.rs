//! Decides among a head alone, a head stacked with the zero-shot answer, and calibrating.

use ndarray::Array2;

use super::stacking::{Stack, ZeroShot};
use super::training_set::TrainingSet;
use crate::groups::design_effect;
use crate::prediction::{Prediction, log_loss, selection_score, sure_gain};
use crate::target::Target;

/// The share of the log loss that is worth each doubling of speed.
const PRICE_OF_TIME: f64 = 0.04;
/// No speed is worth more accuracy than this.
const MOST_ACCURACY_LOST: f64 = 0.01;
/// Less log loss than this changes next to no answer, and is not worth a zero-shot answer's time.
const LEAST_GAIN: f64 = 0.03;

/// The use of a head that beat calibrating.
#[derive(Clone, Copy)]
pub(super) struct Winner {
    pub is_stacked: bool,
    /// How many times less work it is than the zero-shot answer.
    pub speed_up: f64,
}

const STACKED: Winner = Winner { is_stacked: true, speed_up: 1.0 };

/// Compares a head's `scores` and `cost` with the `calibrated` zero-shot answers, on the rows that have
/// both. None if calibrating is best.
pub(super) fn compare(
    sample: &TrainingSet,
    scores: &Array2<f64>,
    cost: f64,
    calibrated: &[Prediction],
) -> Option<Winner> {
    let zero_shot = ZeroShot::new(sample);
    let stacked = zero_shot.stack(scores, true).predictions;
    // A head alone could never give an option with no example. Such tags are asked zero-shot.
    let unseen = 1.0 - sample.classes.len() as f64 / sample.asked.keys.len() as f64;
    let alone = if unseen == 0.0 {
        let all = Stack::head_alone(scores, sample).predictions;
        Some(zero_shot.places.iter().map(|&row| all[row].clone()).collect())
    } else {
        (sample.asked.target == Target::Multilabel)
            .then(|| zero_shot.stack(scores, false).predictions)
    };
    let speed_up = zero_shot.cost / (cost + unseen * zero_shot.cost);
    let time = PRICE_OF_TIME * speed_up.max(1.0).log2();

    // A head must not get the credit for the temperature that stacking fits.
    let (sharpened, copies) = (zero_shot.sharpened(), design_effect(&zero_shot.rows.groups()));
    let beats_baselines = |new: &[Prediction], errors: f64, allowance: f64| {
        [calibrated, &sharpened].iter().all(|old| {
            selection_score(old) - selection_score(new) <= MOST_ACCURACY_LOST + 1e-12
                && sure_gain(new, old, errors * copies.sqrt()) > -allowance * log_loss(old)
        })
    };
    // A stack starts from the zero-shot answer and so risks little. A model that is mostly right shows
    // its gain in a few rows, which a test against noise would pass over.
    let may_stack = beats_baselines(&stacked, 0.0, 0.0);
    // Few rows understate their own noise. But there is less to lose against a mere guess.
    let errors = if zero_shot.has_skill() { 1.0 + 10.0 / stacked.len() as f64 } else { 0.7 };
    let Some(alone) = alone.filter(|it| beats_baselines(it, errors, time)) else {
        return may_stack.then_some(STACKED);
    };
    let is_worth_time = sure_gain(&stacked, &alone, 1.0) > LEAST_GAIN + time * log_loss(&alone);
    Some(if may_stack && is_worth_time { STACKED } else { Winner { is_stacked: false, speed_up } })
}
