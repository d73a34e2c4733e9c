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

/// What a fit is chosen by: accuracy, or balanced accuracy where the labels are skewed.
pub(crate) fn selection_score(predictions: &[Prediction]) -> f64 {
    let (recall, right) = (recall(predictions), predictions.iter().map(|it| it.is_right().into()));
    if recall.is_skewed() { recall.balanced_accuracy(1.0).value } else { mean(right) }
}

/// By how much the `new` log loss is below the `old` on the same rows, less so many standard errors.
pub(crate) fn sure_gain(new: &[Prediction], old: &[Prediction], errors: f64) -> f64 {
    let gains = old.iter().zip(new).map(|(old, new)| old.log_loss - new.log_loss);
    mean(gains.clone()) - errors * standard_error(gains)
}

/// That of the mean.
pub(crate) fn standard_error(values: impl Iterator<Item = f64> + Clone) -> f64 {
    let (centre, count) = (mean(values.clone()), values.clone().count() as f64);
    (mean(values.map(|value| (value - centre).powi(2))) / (count - 1.0).max(1.0)).sqrt()
}

pub(crate) fn mean(values: impl Iterator<Item = f64>) -> f64 {
    let (sum, count) = values.fold((0.0, 0.0), |(sum, count), value| (sum + value, count + 1.0));
    sum / count
}
