//! Decides among a head alone, a head that leans on the direct answer, and calibrating.

use crate::fit::knob;
use crate::held_out::{Gain, Mark, mean_loss};

/// The share of the log loss that is worth each doubling of speed.
const PRICE_OF_TIME: f64 = 0.04;

#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub(super) enum Verdict {
    Calibrate,
    Lean,
    StandAlone,
}

/// Held-out marks of the same rows.
pub(super) struct Contest<'a> {
    pub calibrated: &'a [Mark],
    pub leaning: &'a [Mark],
    /// None if some option has no example.
    pub alone: Option<&'a [Mark]>,
    /// How many times as fast as the others the head alone is.
    pub speed_up: f64,
}

impl Contest<'_> {
    pub fn verdict(&self) -> Verdict {
        let time = knob("P", PRICE_OF_TIME) * self.speed_up.max(1.0).log2();
        // A few rows understate their own noise.
        let errors = knob("E", 1.0) + knob("F", 10.0) / self.calibrated.len() as f64;
        let beats_calibrating = |marks: &[Mark], allowance: f64| {
            let gain = Gain::of(marks, self.calibrated, Mark::loss).less(errors);
            gain > -allowance * mean_loss(self.calibrated)
        };
        let may_lean = beats_calibrating(self.leaning, 0.0);
        match self.alone.filter(|alone| beats_calibrating(alone, time)) {
            Some(alone) => {
                let gain = Gain::of(self.leaning, alone, Mark::loss).less(1.0);
                let is_worth_its_time = may_lean && gain > time * mean_loss(alone);
                if is_worth_its_time { Verdict::Lean } else { Verdict::StandAlone }
            }
            None if may_lean => Verdict::Lean,
            None => Verdict::Calibrate,
        }
    }
}
