//! How a fit did on rows that it had not seen, and whether two fits differ by more than noise.

use jet_core::scoring::{first_mode, log_sum_exp, logistic};

use crate::metrics::{Counts, Estimate};

/// One labelled row under one fit.
#[derive(Debug, Clone, Copy, PartialEq)]
pub(crate) struct Mark {
    pub loss: f64,
    pub is_right: bool,
    /// For tags, a number that is equal for equal sets of them.
    pub label: usize,
    /// For tags, the one that is furthest from the label.
    pub answer: usize,
    /// The answer's. For that tag, it is the weight against the label.
    pub weight: f64,
    /// Zero but for tags.
    pub tags: Counts,
}

impl Mark {
    pub fn of(scores: &[f64], label: usize) -> Self {
        let (answer, total) = (first_mode(scores), log_sum_exp(scores));
        let (loss, weight) = (total - scores[label], (scores[answer] - total).exp());
        Self { loss, is_right: answer == label, label, answer, weight, tags: Counts::default() }
    }

    /// From each tag's log-odds. The row is right if every tag is.
    pub fn of_tags(scores: &[f64], applies: impl Fn(usize) -> bool) -> Self {
        let tags = || scores.iter().enumerate().map(|(tag, &score)| (score, applies(tag)));
        let against: Vec<_> =
            tags().map(|(score, applies)| if applies { -score } else { score }).collect();
        let counts: Counts =
            tags().map(|(score, applies)| Counts::of_tag(applies, score >= 0.0)).sum();
        let answer = first_mode(&against);
        Self {
            loss: tags().map(|(score, applies)| tag_loss(score, applies)).sum(),
            is_right: 2 * counts.right == counts.labelled + counts.answered,
            label: tags().fold(0_usize, |set, (_, applies)| {
                set.wrapping_mul(3).wrapping_add(applies.into())
            }),
            answer,
            weight: logistic(against[answer]),
            tags: counts,
        }
    }

    pub fn loss(&self) -> f64 {
        self.loss
    }
}

pub(crate) fn tag_loss(log_odds: f64, applies: bool) -> f64 {
    log_sum_exp(&[0.0, if applies { -log_odds } else { log_odds }])
}

/// None but for tags.
pub(crate) fn micro_f1(marks: &[Mark]) -> Option<f64> {
    marks.iter().map(|mark| mark.tags).sum::<Counts>().f1()
}

pub(crate) fn mean_loss(marks: &[Mark]) -> f64 {
    mean(marks.iter().map(Mark::loss))
}

pub(crate) fn accuracy(marks: &[Mark], design_effect: f64) -> Option<Estimate> {
    let hits = marks.iter().filter(|mark| mark.is_right).count();
    (!marks.is_empty()).then(|| Estimate::of_grouped_count(hits, marks.len(), design_effect))
}

/// By how much one fit's cost is below another's on the same rows.
#[derive(Debug, Clone, Copy)]
pub(crate) struct Gain {
    pub mean: f64,
    pub standard_error: f64,
}

impl Gain {
    pub fn of(new: &[Mark], old: &[Mark], cost: fn(&Mark) -> f64) -> Self {
        Self::among(old.iter().zip(new).map(|(old, new)| cost(old) - cost(new)))
    }

    pub fn among(gains: impl Iterator<Item = f64> + Clone) -> Self {
        let (gain, rows) = (mean(gains.clone()), gains.clone().count() as f64);
        let spread: f64 = gains.map(|each| (each - gain).powi(2)).sum();
        Self { mean: gain, standard_error: (spread / rows / (rows - 1.0).max(1.0)).sqrt() }
    }

    /// The gain less so many standard errors.
    pub fn less(self, errors: f64) -> f64 {
        self.mean - errors * self.standard_error
    }
}

pub(crate) fn mean(values: impl Iterator<Item = f64>) -> f64 {
    let (sum, count) = values.fold((0.0, 0.0), |(sum, count), value| (sum + value, count + 1.0));
    sum / count
}
