//! Turns a regression's outputs into calibrated scores, by a logistic regression on a few linear
//! functions of them.

use jet_core::scoring::first_mode;
use ndarray::{Array1, Array2, Axis};

use super::training_set::TrainingSet;
use crate::groups::group_by;
use crate::logistic::Prior;
use crate::target::Target;

/// The scores are `outputs · mixing + biases`.
pub(super) struct Readout {
    pub mixing: Array2<f64>,
    pub biases: Array1<f64>,
}

impl Readout {
    /// From outputs that were held out. Also gives their own scores, with each label held out again.
    pub fn fit(outputs: &Array2<f64>, rows: &TrainingSet) -> (Self, Array2<f64>) {
        let (centres, spread) = rows.centres_and_spread(outputs);
        let (count, levels) = (rows.classes.len(), rows.standard_levels());
        let of_outputs = |mixing: Array2<f64>| Self { biases: -centres.dot(&mixing), mixing };
        let constant = |biases| Self { mixing: Array2::zeros((count, count)), biases };
        let part = |part: Self, prior| ((part.scores(outputs), prior), part);

        let prior = Prior::LogNormal(if levels.is_some() { -1.7 } else { -0.7 }, 1.0);
        let mut parts = vec![part(of_outputs(Array2::eye(count) / spread), prior)];
        if rows.asked.target == Target::Multilabel {
            // The regression shrinks a rare tag's outputs most, so each also counts on its own scale.
            let scales = outputs.std_axis(Axis(0), 0.0).mapv(|own| own.max(spread / 100.0).recip());
            parts.push(part(of_outputs(Array2::from_diag(&scales)), prior));
            parts.push(part(constant(Array1::ones(count)), Prior::Normal(0.0, 2.0)));
        } else {
            let (centroids, likeness) = centroids(&(outputs - &centres), rows, spread);
            parts
                .push(((likeness / spread, prior), of_outputs(centroids.reversed_axes() / spread)));
        }
        parts.push(part(constant(rows.base_rates.clone()), Prior::Normal(1.0, 0.5)));
        if let Some(levels) = levels {
            // A bell around the level that the outputs point to. So each level learns from its
            // neighbours' examples, and one between two likely levels is likely too.
            let pointing = &levels / outputs.dot(&levels).std(0.0).max(1e-6);
            let bell = pointing.insert_axis(Axis(1)).dot(&levels.view().insert_axis(Axis(0)));
            parts.push(part(of_outputs(bell), Prior::LogNormal(0.0, 1.0)));
            parts.push(part(constant(levels.pow2() / -2.0), Prior::Normal(0.0, 1.0)));
        }
        let (terms, parts): (Vec<_>, Vec<_>) = parts.into_iter().unzip();
        let (mut sum, mut scores) = (constant(Array1::zeros(count)), Array2::zeros(outputs.dim()));
        for ((part, (term, _)), weight) in parts.iter().zip(&terms).zip(rows.fit(&terms)) {
            sum.mixing.scaled_add(weight, &part.mixing);
            sum.biases.scaled_add(weight, &part.biases);
            scores.scaled_add(weight, term);
        }
        (sum, scores)
    }

    pub fn scores(&self, outputs: &Array2<f64>) -> Array2<f64> {
        outputs.dot(&self.mixing) + &self.biases
    }
}

/// A class's rows raise the outputs of the classes that resemble it too, so all the outputs together
/// tell more than its own does. Gives each class's centroid at a length of one, and each row's inner
/// product with each, where its own class's centroid is taken without its group.
fn centroids(outputs: &Array2<f64>, rows: &TrainingSet, spread: f64) -> (Array2<f64>, Array2<f64>) {
    let (count, targets) = (outputs.ncols(), rows.targets());
    // As if each class had one more row, with nothing but its own output.
    let sums = Array2::eye(count) * spread * (count as f64).sqrt() + targets.t().dot(outputs);
    let lengths = sums.pow2().sum_axis(Axis(1)).sqrt() + f64::EPSILON;
    let centroids = &sums / &lengths.insert_axis(Axis(1));
    let mut likeness = outputs.dot(&centroids.t());
    let class = |row| first_mode(&targets.row(row).to_vec());
    for ((_, class), copies) in group_by(0..rows.len(), |&row| (rows.cases[row].group, class(row)))
    {
        let others = &sums.row(class) - outputs.select(Axis(0), &copies).sum_axis(Axis(0));
        let length = others.dot(&others).sqrt() + f64::EPSILON;
        copies
            .iter()
            .for_each(|&row| likeness[[row, class]] = outputs.row(row).dot(&others) / length);
    }
    (centroids, likeness)
}
