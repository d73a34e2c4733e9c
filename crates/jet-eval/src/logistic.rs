//! Logistic regression with a few coefficients that all keys share. Calibrating and learning both use
//! it to turn scores into probabilities.

use std::borrow::Borrow;

use itertools::{Itertools, izip};
use lbfgs::vec_ops::inner_product;

use crate::minimise::minimise;
use crate::target::Target;

/// What is believed of a coefficient before any label is seen, as a mean and a standard deviation. It
/// keeps a few rows that are all right from yielding certainty.
#[derive(Debug, Clone, Copy)]
pub(crate) enum Prior {
    Normal(f64, f64),
    /// The coefficient stays positive, so that no labels can reverse the order of a score.
    LogNormal(f64, f64),
}

/// One labelled row.
pub(crate) struct Sample {
    /// Each input has a value for each key.
    pub inputs: Vec<Vec<f64>>,
    /// The probability that each key should get.
    pub truth: Vec<f64>,
}

impl Sample {
    /// There is a coefficient for each input, and after those there may be a bias for each key.
    pub fn scores(&self, coefficients: &[f64]) -> Vec<f64> {
        let mut scores = coefficients[self.inputs.len()..].to_vec();
        scores.resize(self.truth.len(), 0.0);
        for (input, weight) in self.inputs.iter().zip(coefficients) {
            scores.iter_mut().zip(input).for_each(|(score, value)| *score += weight * value);
        }
        scores
    }
}

/// The likeliest coefficients, given the samples and a prior for each.
pub(crate) fn fit(target: Target, priors: &[Prior], samples: &[impl Borrow<Sample>]) -> Vec<f64> {
    // The search is over the logarithm of a log-normal coefficient.
    let coefficients = |point: &[f64]| {
        let value = |(prior, &it): (&Prior, &f64)| match prior {
            Prior::Normal(..) => it,
            Prior::LogNormal(..) => it.exp(),
        };
        priors.iter().zip(point).map(value).collect_vec()
    };
    let objective = |point: &[f64]| {
        let (coefficients, mut loss, mut gradient) =
            (coefficients(point), 0.0, vec![0.0; point.len()]);
        for sample in samples.iter().map(Borrow::<Sample>::borrow) {
            let scores = sample.scores(&coefficients);
            loss += target.log_partition(&scores) - inner_product(&sample.truth, &scores);
            let mut excess = target.probabilities(&scores);
            excess.iter_mut().zip(&sample.truth).for_each(|(excess, truth)| *excess -= truth);
            let of_inputs = sample.inputs.iter().map(|input| inner_product(input, &excess));
            let slopes = of_inputs.chain(excess.iter().copied());
            gradient.iter_mut().zip(slopes).for_each(|(sum, slope)| *sum += slope);
        }
        for (slope, prior, at, coefficient) in izip!(&mut gradient, priors, point, coefficients) {
            let (mean, deviation, chain) = match *prior {
                Prior::Normal(mean, deviation) => (mean, deviation, 1.0),
                Prior::LogNormal(mean, deviation) => (mean, deviation, coefficient),
            };
            let away = (at - mean) / deviation;
            loss += away * away / 2.0;
            *slope = *slope * chain + away / deviation;
        }
        (loss, gradient)
    };
    let means = priors.iter().map(|&(Prior::Normal(mean, _) | Prior::LogNormal(mean, _))| mean);
    coefficients(&minimise(objective, means.collect()))
}
