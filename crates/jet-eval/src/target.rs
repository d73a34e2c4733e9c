//! How a question's scores, probabilities and labels relate. This is where tags differ from the other
//! types: each tag is a yes-or-no problem of its own, whose score is its log-odds.

use jet_core::Question;
use jet_core::profile::Stacking;
use jet_core::scoring::{YES, first_mode, log_sum_exp, logistic, softmax};

/// The keys that are right, or that an answer gives, as positions in rising order. There is exactly
/// one unless the target is multilabel.
pub(crate) type Label = Vec<usize>;

/// The same label, had the keys been listed in this `order`.
pub(crate) fn reordered(label: &Label, order: &[usize]) -> Label {
    (0..order.len()).filter(|&place| label.contains(&order[place])).collect()
}

#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub(crate) enum Target {
    /// One key is right: noul, choice and score.
    Multiclass,
    /// Any number are: tags.
    Multilabel,
}

/// A choice of exactly one class: a whole multiclass question, or yes and no for one tag.
pub(crate) struct Problem {
    pub tag: Option<usize>,
    /// A score or probability for each class.
    pub values: Vec<f64>,
    pub class: Option<usize>,
}

impl Target {
    pub fn of(question: &Question) -> Self {
        if matches!(question, Question::Tags { .. }) { Self::Multilabel } else { Self::Multiclass }
    }

    pub fn probabilities(self, scores: &[f64]) -> Vec<f64> {
        match self {
            Self::Multiclass => softmax(scores),
            Self::Multilabel => scores.iter().copied().map(logistic).collect(),
        }
    }

    /// Scores that give these probabilities.
    pub fn scores(self, probabilities: &[f64]) -> Vec<f64> {
        let ln = |probability: f64| probability.max(f64::MIN_POSITIVE).ln();
        let of_no = |yes: f64| if self == Self::Multilabel { ln(1.0 - yes) } else { 0.0 };
        probabilities.iter().map(|&it| ln(it) - of_no(it)).collect()
    }

    /// The log loss is this, less the scores of the right keys.
    pub fn log_partition(self, scores: &[f64]) -> f64 {
        match self {
            Self::Multiclass => log_sum_exp(scores),
            Self::Multilabel => scores.iter().map(|&score| log_sum_exp(&[0.0, score])).sum(),
        }
    }

    pub fn predict(self, probabilities: &[f64]) -> Label {
        match self {
            Self::Multiclass => vec![first_mode(probabilities)],
            Self::Multilabel => {
                (0..probabilities.len()).filter(|&tag| probabilities[tag] >= YES).collect()
            }
        }
    }

    /// Splits one answer's scores or probabilities. `of_no` gives the value of a tag's no from that
    /// of its yes.
    pub fn split(
        self,
        values: &[f64],
        label: Option<&Label>,
        of_no: fn(f64) -> f64,
    ) -> Vec<Problem> {
        let of_tag = |(tag, &yes): (usize, &f64)| Problem {
            tag: Some(tag),
            values: vec![yes, of_no(yes)],
            class: label.map(|label| usize::from(!label.contains(&tag))),
        };
        match self {
            Self::Multiclass => {
                vec![Problem { tag: None, values: values.to_vec(), class: label.map(|it| it[0]) }]
            }
            Self::Multilabel => values.iter().enumerate().map(of_tag).collect(),
        }
    }

    /// For a wrong answer, the key that most contradicts the label, and the probability of doing so.
    pub fn worst_mistake(self, probabilities: &[f64], label: &Label) -> (usize, f64) {
        let mut against = probabilities.to_vec();
        for &key in label {
            against[key] = if self == Self::Multilabel { 1.0 - against[key] } else { 0.0 };
        }
        let key = first_mode(&against);
        (key, against[key])
    }

    /// The key that is closest to being decided otherwise, and by what margin it was not.
    pub fn closest_call(self, scores: &[f64]) -> (usize, f64) {
        if self == Self::Multilabel {
            let tag = first_mode(&scores.iter().map(|it| -it.abs()).collect::<Vec<_>>());
            return (tag, scores[tag].abs());
        }
        let mut probabilities = softmax(scores);
        let key = first_mode(&probabilities);
        let top = std::mem::take(&mut probabilities[key]);
        (key, top - probabilities[first_mode(&probabilities)])
    }

    /// Adds the zero-shot answer's part to a head's scores.
    pub fn stack(self, stacking: &Stacking, scores: &mut [f64], zero_shot: &[f64]) {
        match self {
            Self::Multiclass => stacking.apply(scores, zero_shot),
            Self::Multilabel => stacking.apply_to_tags(scores, zero_shot),
        }
    }
}
