//! Decides among a head alone, a head that leans on the direct answer, and calibrating.

use crate::held_out::{Gain, Mark, mean_loss};
use crate::recall::Recall;

/// The share of the log loss that is worth each doubling of speed.
const PRICE_OF_TIME: f64 = 0.04;
/// No speed is worth more than this share of the answers, in which a rare label counts as much as
/// one that nearly all rows have.
const MOST_ANSWERS_LOST: f64 = 0.01;
/// Less log loss than this changes next to no answer, and is not worth asking directly for.
const LEAST_GAIN: f64 = 0.03;

#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub(super) enum Verdict {
    Calibrate,
    Lean,
    StandAlone,
}

/// Held-out marks of the same rows.
pub(super) struct Contest<'a> {
    /// The direct answer as calibrating leaves it, and as sharp as leaning would make it. A head must
    /// not get the credit for that.
    pub rivals: [&'a [Mark]; 2],
    pub leaning: &'a [Mark],
    /// None if it could never give some option.
    pub alone: Option<&'a [Mark]>,
    /// How many times as fast as the others the head alone is.
    pub speed_up: f64,
    /// How many of the rows tell as much as one would without copies.
    pub design_effect: f64,
    pub direct_has_skill: bool,
}

impl Contest<'_> {
    pub fn verdict(&self) -> Verdict {
        let time = PRICE_OF_TIME * self.speed_up.max(1.0).log2();
        let beats_calibrating = |marks: &[Mark], errors: f64, allowance: f64| {
            self.rivals.iter().all(|rival| {
                let keeps_answers =
                    Recall::merit(marks) - Recall::merit(rival) >= -MOST_ANSWERS_LOST - 1e-12;
                let gain =
                    Gain::of(marks, rival, Mark::loss).less(errors * self.design_effect.sqrt());
                keeps_answers && gain > -allowance * mean_loss(rival)
            })
        };
        // Leaning starts from the direct answer and so risks little. A model that is mostly right
        // shows its gain in a few rows, which a test against noise would pass over.
        let may_lean = beats_calibrating(self.leaning, 0.0, 0.0);
        let errors = match self.direct_has_skill {
            // Few rows understate their own noise.
            true => 1.0 + 10.0 / self.leaning.len() as f64,
            // There is less to lose where the direct answer is a mere guess.
            false => 0.7,
        };
        match self.alone.filter(|alone| beats_calibrating(alone, errors, time)) {
            Some(alone) => {
                let gain = Gain::of(self.leaning, alone, Mark::loss).less(1.0);
                let is_worth_its_time = may_lean && gain > LEAST_GAIN + time * mean_loss(alone);
                if is_worth_its_time { Verdict::Lean } else { Verdict::StandAlone }
            }
            None if may_lean => Verdict::Lean,
            None => Verdict::Calibrate,
        }
    }
}
