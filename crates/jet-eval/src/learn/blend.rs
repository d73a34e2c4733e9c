//! Weighs a few kinds of score against each other, so that their sum makes the labels most likely.

use ndarray::{Array1, Array2, Axis};

use super::evidence::Classes;
use crate::folds;
use crate::held_out::Mark;
use crate::minimise::minimise;

pub(super) const FOLDS: usize = 10;

/// What is believed of a weight before any label is seen: a normal distribution, as its mean and
/// deviation. It keeps a few rows that are all right from yielding certainty.
#[derive(Debug, Clone, Copy)]
pub(super) enum Belief {
    Of(f64, f64),
    /// Of the weight's logarithm. No labels can then turn a score against itself.
    OfLog(f64, f64),
}

/// A score for each row and class.
pub(super) struct Term(pub Array2<f64>, pub Belief);

/// The terms' weights, from the rows for which `is_used` holds.
pub(super) fn fit(
    terms: &[Term],
    labels: &[usize],
    classes: &Classes,
    is_used: impl Fn(usize) -> bool,
) -> Vec<f64> {
    let beliefs = terms.iter().map(
        |&Term(_, Belief::Of(mean, deviation) | Belief::OfLog(mean, deviation))| (mean, deviation),
    );
    let is_log = |Term(_, belief): &Term| matches!(belief, Belief::OfLog(..));
    let weights = |point: &[f64]| -> Vec<f64> {
        terms
            .iter()
            .zip(point)
            .map(|(term, &it)| if is_log(term) { it.exp() } else { it })
            .collect()
    };
    let objective = |point: &[f64]| {
        let (weights, mut loss) = (weights(point), 0.0);
        let mut excess = sum(terms, &weights);
        for (index, (mut row, &label)) in excess.outer_iter_mut().zip(labels).enumerate() {
            if !is_used(index) {
                row.fill(0.0);
                continue;
            }
            loss += classes.loss_and_slopes(row, label);
        }
        let mut gradient = Vec::with_capacity(terms.len());
        for (index, (term, (mean, deviation))) in terms.iter().zip(beliefs.clone()).enumerate() {
            let slope = (&term.0 * &excess).sum() * if is_log(term) { weights[index] } else { 1.0 };
            let away = (point[index] - mean) / deviation;
            loss += away * away / 2.0;
            gradient.push(slope + away / deviation);
        }
        (loss, gradient)
    };
    weights(&minimise(objective, beliefs.clone().map(|(mean, _)| mean).collect()))
}

pub(super) fn sum(terms: &[Term], weights: &[f64]) -> Array2<f64> {
    let mut sum = Array2::zeros(terms[0].0.dim());
    terms.iter().zip(weights).for_each(|(term, &weight)| sum.scaled_add(weight, &term.0));
    sum
}

/// Each row's scores under weights that were fitted without its fold.
pub(super) fn held_out(
    terms: &[Term],
    labels: &[usize],
    groups: &[usize],
    classes: &Classes,
) -> Array2<f64> {
    let folds = folds::deal(groups, 0..FOLDS);
    let without = |fold| sum(terms, &fit(terms, labels, classes, |row| folds[row] != fold));
    let fits: Vec<_> = (0..FOLDS).map(without).collect();
    Array2::from_shape_fn(fits[0].dim(), |(row, class)| fits[folds[row]][[row, class]])
}

pub(super) fn marks(scores: &Array2<f64>, labels: &[usize], classes: &Classes) -> Vec<Mark> {
    scores
        .outer_iter()
        .zip(labels)
        .map(|(row, &label)| classes.mark(&row.to_vec(), label))
        .collect()
}

/// The columns' means, and the spread of what is left without them.
pub(super) fn centres_and_spread(scores: &Array2<f64>, classes: &Classes) -> (Array1<f64>, f64) {
    let centres = scores.sum_axis(Axis(0)) / scores.nrows() as f64;
    let spread = spread(&(scores - &centres), classes);
    (centres, spread)
}

/// The root of the mean square. But for tags, that is without each row's own mean, which no softmax
/// sees.
pub(super) fn spread(scores: &Array2<f64>, classes: &Classes) -> f64 {
    let square = match classes.are_tags() {
        true => scores.pow2().sum() / scores.len() as f64,
        false => scores.var_axis(Axis(1), 0.0).sum() / scores.nrows() as f64,
    };
    square.sqrt().max(1e-6)
}
