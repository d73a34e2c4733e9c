//! Turns a regression's outputs into calibrated scores.

use std::collections::HashMap;

use ndarray::{Array1, Array2, Axis};

use super::blend::{self, Belief, Term};
use super::evidence::Classes;
use crate::folds;

/// The scores are `outputs · mixing + biases`.
pub(super) struct Readout {
    pub mixing: Array2<f64>,
    pub biases: Array1<f64>,
}

impl Readout {
    /// From outputs that were held out. Also gives their own scores, with each label held out again.
    pub fn fit(
        outputs: &Array2<f64>,
        labels: &[usize],
        groups: &[usize],
        classes: &Classes,
    ) -> (Self, Array2<f64>) {
        let (centres, spread) = blend::centres_and_spread(outputs, classes);
        let (count, centred) = (classes.len(), outputs - &centres);
        let of_outputs = |mixing: Array2<f64>| Self { biases: -centres.dot(&mixing), mixing };
        let constant = |biases| Self { mixing: Array2::zeros((count, count)), biases };
        let part = |part: Self, belief| (Term(part.scores(outputs), belief), part);

        let belief = Belief::OfLog(if classes.are_levels { -1.7 } else { -0.7 }, 1.0);
        let mut parts = vec![part(of_outputs(Array2::eye(count) / spread), belief)];
        if classes.are_tags() {
            // The regression shrinks a rare tag's outputs most, so each also counts on its own scale.
            let scales = outputs.std_axis(Axis(0), 0.0).mapv(|own| own.max(spread / 100.0).recip());
            parts.push(part(of_outputs(Array2::from_diag(&scales)), belief));
            parts.push(part(constant(Array1::ones(count)), Belief::Of(0.0, 2.0)));
        } else {
            let (patterns, likeness) = patterns(&centred, labels, groups, spread);
            parts.push((
                Term(likeness / spread, belief),
                of_outputs(patterns.reversed_axes() / spread),
            ));
        }
        parts.push(part(constant(classes.log_shares.clone()), Belief::Of(1.0, 0.5)));
        if classes.are_levels {
            // A bell around the level that the outputs point to. So each level learns from its
            // neighbours' examples, and one between two likely levels is likely too.
            let levels = classes.standard_levels(labels);
            let pointing = &levels / outputs.dot(&levels).std(0.0).max(1e-6);
            let bell = pointing.insert_axis(Axis(1)).dot(&levels.view().insert_axis(Axis(0)));
            parts.push(part(of_outputs(bell), Belief::OfLog(0.0, 1.0)));
            parts.push(part(constant(levels.pow2() / -2.0), Belief::Of(0.0, 1.0)));
        }
        let (terms, parts): (Vec<_>, Vec<_>) = parts.into_iter().unzip();
        let weights = blend::fit(&terms, labels, classes, |_| true);
        let mut sum = constant(Array1::zeros(count));
        for (part, &weight) in parts.iter().zip(&weights) {
            sum.mixing.scaled_add(weight, &part.mixing);
            sum.biases.scaled_add(weight, &part.biases);
        }
        (sum, blend::sum(&terms, &weights))
    }

    pub fn scores(&self, outputs: &Array2<f64>) -> Array2<f64> {
        outputs.dot(&self.mixing) + &self.biases
    }
}

/// A class's rows raise the outputs of the classes that resemble it too, so the whole pattern tells
/// more than its own output does. Gives each class's pattern at a length of one, and each row's
/// likeness to each, where its own class's is taken without its group.
fn patterns(
    outputs: &Array2<f64>,
    labels: &[usize],
    groups: &[usize],
    spread: f64,
) -> (Array2<f64>, Array2<f64>) {
    let count = outputs.ncols();
    // As if each class had one more row, with nothing but its own output.
    let mut sums = Array2::eye(count) * spread * (count as f64).sqrt();
    for (row, &label) in outputs.outer_iter().zip(labels) {
        sums.row_mut(label).scaled_add(1.0, &row);
    }
    let lengths = sums.pow2().sum_axis(Axis(1)).sqrt() + f64::EPSILON;
    let patterns = &sums / &lengths.insert_axis(Axis(1));
    let mut likeness = outputs.dot(&patterns.t());
    for copies in folds::members(groups) {
        let mut others = HashMap::new();
        for &index in &copies {
            let label = labels[index];
            *others.entry(label).or_insert_with(|| sums.row(label).to_owned()) -=
                &outputs.row(index);
        }
        for index in copies {
            let (row, others) = (outputs.row(index), &others[&labels[index]]);
            likeness[[index, labels[index]]] =
                row.dot(others) / (others.dot(others).sqrt() + f64::EPSILON);
        }
    }
    (patterns, likeness)
}
