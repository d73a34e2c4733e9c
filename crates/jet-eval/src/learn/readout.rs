//! Turns a regression's outputs into scores whose softmax is calibrated.

use ndarray::{Array1, Array2, Axis};

use super::blend::{self, Belief, Term};
use super::evidence::Classes;

/// The scores are `outputs · mixing + biases`.
pub(super) struct Readout {
    pub mixing: Array2<f64>,
    pub biases: Array1<f64>,
}

impl Readout {
    /// From outputs that were held out.
    pub fn fit(outputs: &Array2<f64>, labels: &[usize], classes: &Classes) -> Self {
        let (centres, spread) = blend::centres_and_spread(outputs);
        let count = classes.len();
        let of_outputs = |mixing: Array2<f64>| Self { biases: -centres.dot(&mixing), mixing };
        let constant = |biases| Self { mixing: Array2::zeros((count, count)), biases };
        let own = of_outputs(Array2::eye(count) / spread);
        let shares = (constant(classes.log_shares.clone()), Belief::Of(1.0, 0.5));
        let mut parts = vec![(own, Belief::OfLog(0.0, 1.0)), shares];
        if classes.are_levels {
            // A bell around the level that the outputs point to. So each level learns from its
            // neighbours' examples, and one between two likely levels is likely too.
            let levels = standard_levels(labels, classes);
            let pointing = &levels / outputs.dot(&levels).std(0.0).max(1e-6);
            let bell = pointing.insert_axis(Axis(1)).dot(&levels.view().insert_axis(Axis(0)));
            parts[0].1 = Belief::OfLog(-1.0, 1.0);
            parts.push((of_outputs(bell), Belief::OfLog(0.0, 1.0)));
            parts.push((constant(levels.mapv(|level| -level * level / 2.0)), Belief::Of(0.0, 1.0)));
        }
        let terms: Vec<_> =
            parts.iter().map(|(part, belief)| Term(part.scores(outputs), *belief)).collect();
        let mut sum = constant(Array1::zeros(count));
        for ((part, _), weight) in parts.iter().zip(blend::fit(&terms, labels, |_| true)) {
            sum.mixing.scaled_add(weight, &part.mixing);
            sum.biases.scaled_add(weight, &part.biases);
        }
        sum
    }

    pub fn scores(&self, outputs: &Array2<f64>) -> Array2<f64> {
        outputs.dot(&self.mixing) + &self.biases
    }
}

/// Each class's level, in deviations from the mean label.
fn standard_levels(labels: &[usize], classes: &Classes) -> Array1<f64> {
    let levels: Array1<f64> = classes.candidates.iter().map(|&level| level as f64).collect();
    let labelled = levels.select(Axis(0), labels);
    (levels - labelled.sum() / labels.len() as f64) / labelled.std(0.0).max(0.5)
}
