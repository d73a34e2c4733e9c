//! How a fit did on labelled rows, and whether two fits differ by more than noise.

use crate::recall::Recall;
use crate::target::{Label, Target};

/// One labelled row under one fit.
#[derive(Debug, Clone)]
pub(crate) struct Prediction {
    pub label: Label,
    pub answer: Label,
    pub log_loss: f64,
    /// See [`Target::worst_mistake`].
    pub worst_mistake: (usize, f64),
}

impl Prediction {
    pub fn new(target: Target, scores: &[f64], label: &Label) -> Self {
        let probabilities = target.probabilities(scores);
        Self {
            label: label.clone(),
            answer: target.predict(&probabilities),
            log_loss: target.log_partition(scores)
                - label.iter().map(|&it| scores[it]).sum::<f64>(),
            worst_mistake: target.worst_mistake(&probabilities, label),
        }
    }

    pub fn is_right(&self) -> bool {
        self.answer == self.label
    }
}

pub(crate) fn log_loss(predictions: &[Prediction]) -> f64 {
    mean(predictions.iter().map(|it| it.log_loss))
}

pub(crate) fn recall(predictions: &[Prediction]) -> Recall<&Label> {
    Recall::new(predictions.iter().map(|it| (&it.label, it.is_right())))
}

/// The mean of paired differences between two fits on the same rows.
#[derive(Debug, Clone, Copy)]
pub(crate) struct Gain {
    pub mean: f64,
    pub standard_error: f64,
}

impl Gain {
    pub fn new(gains: impl Iterator<Item = f64> + Clone) -> Self {
        let (gain, rows) = (mean(gains.clone()), gains.clone().count() as f64);
        let spread: f64 = gains.map(|each| (each - gain).powi(2)).sum();
        Self { mean: gain, standard_error: (spread / rows / (rows - 1.0).max(1.0)).sqrt() }
    }
}

/// By how much the `new` log loss is below the `old`, less so many standard errors.
pub(crate) fn sure_gain(new: &[Prediction], old: &[Prediction], errors: f64) -> f64 {
    let gain = Gain::new(old.iter().zip(new).map(|(old, new)| old.log_loss - new.log_loss));
    gain.mean - errors * gain.standard_error
}

pub(crate) fn mean(values: impl Iterator<Item = f64>) -> f64 {
    let (sum, count) = values.fold((0.0, 0.0), |(sum, count), value| (sum + value, count + 1.0));
    sum / count
}
