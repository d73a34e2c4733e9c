//! Shares and their intervals, by prediction-powered inference.
//!
//! The labels' own share is moved by how the model's probabilities differ between the labelled rows and
//! the whole sample, times the slope of the labels on those probabilities. A model that tells nothing
//! has no slope, and leaves the labels as they are. The interval is Wilson's, at the size of a plain
//! sample with the same variance.

use itertools::Itertools;

use super::report::{Share, Shares};
use crate::groups::MIN_ROWS;
use crate::metrics::Estimate;
use crate::prediction::{mean, standard_error};
use crate::target::{Label, Target};

/// Is added to the model's squared errors. A hundred labels often hold none of its rare mistakes.
const UNSEEN_ERROR: f64 = 1.0;
/// The labelled rows and the others are said to differ from so many standard errors on.
const SUSPICIOUS: f64 = 4.0;

/// What is known of a population.
pub(super) struct Evidence<'a> {
    pub rows: usize,
    pub labels: Vec<&'a Label>,
    /// The model's probabilities for the first of the labelled rows, and for a sample of the others.
    labelled: Vec<&'a Vec<f64>>,
    pub unlabelled: Vec<&'a Vec<f64>>,
    /// For each answer its share, and the part of the labels' variance that the model does not explain.
    fitted: Vec<(f64, f64)>,
}

impl<'a> Evidence<'a> {
    pub fn new(
        (target, keys): (Target, usize),
        rows: usize,
        labels: Vec<&'a Label>,
        labelled: Vec<&'a Vec<f64>>,
        unlabelled: Vec<&'a Vec<f64>>,
    ) -> Self {
        let mut evidence = Self { rows, labels, labelled, unlabelled, fitted: Vec::new() };
        evidence.fitted = if evidence.labels.is_empty() {
            let opinions = evidence.unlabelled.iter().map(|it| target.predict(it)).collect_vec();
            (0..keys).map(|key| (mean(opinions.iter().map(|it| has(it, key))), 0.0)).collect()
        } else {
            evidence.corrected(keys)
        };
        let total: f64 = evidence.fitted.iter().map(|it| it.0).sum();
        if target == Target::Multiclass {
            evidence.fitted.iter_mut().for_each(|it| it.0 /= total);
        }
        evidence
    }

    fn corrected(&self, keys: usize) -> Vec<(f64, f64)> {
        let Self { labels, labelled, unlabelled, .. } = self;
        let share = |key| mean(labels.iter().map(|label| has(label, key)));
        if labels.len() < MIN_ROWS || labelled.len() < labels.len() {
            return (0..keys).map(|key| (share(key), 1.0)).collect();
        }
        // Each labelled row's label and probability, less their means.
        let centred = |key: usize| {
            let (share, centre) = (share(key), mean(labelled.iter().map(|it| it[key])));
            labels
                .iter()
                .zip(labelled)
                .map(move |(label, it)| (has(label, key) - share, it[key] - centre))
        };
        // One slope for all the answers keeps their sum, and lets a rare one borrow from the others.
        let sum = |term: fn((f64, f64)) -> f64| (0..keys).flat_map(centred).map(term).sum::<f64>();
        let slope = (sum(|(y, x)| y * x) / sum(|(_, x)| x * x).max(1e-9)).clamp(0.0, 4.0);
        let fit = |key: usize| {
            let all = mean(labelled.iter().chain(unlabelled).map(|it| it[key]));
            let shift = slope * (all - mean(labelled.iter().map(|it| it[key])));
            let squares =
                |slope: f64| centred(key).map(|(y, x)| (y - slope * x).powi(2)).sum::<f64>();
            let count = labels.len() as f64;
            let errors = squares(slope) * (count + 1.0) / (count - 2.0) + UNSEEN_ERROR;
            (
                (share(key) + shift).clamp(0.0, 1.0),
                (errors / (squares(0.0) + UNSEEN_ERROR)).min(1.0),
            )
        };
        (0..keys).map(fit).collect()
    }

    /// The rows of the sample, with those that have labels.
    pub fn size(&self) -> usize {
        self.labels.len() + self.unlabelled.len()
    }

    /// As they would be with so many labels in a sample of this size.
    fn estimates(&self, labels: usize, size: usize) -> impl Iterator<Item = Estimate> {
        let [labels, size, rows] =
            [labels.max(1), size, self.rows].map(|it| it.min(self.rows) as f64);
        self.fitted.iter().map(move |&(share, unexplained)| {
            let variance = (1.0 / size - 1.0 / rows) + unexplained * (1.0 / labels - 1.0 / size);
            Estimate::wilson(share, 1.0 / variance)
        })
    }

    /// How far the widest of those intervals reaches from its share.
    pub fn reach(&self, labels: usize, size: usize) -> f64 {
        self.estimates(labels, size)
            .map(|it| (it.high - it.value).max(it.value - it.low))
            .fold(0.0, f64::max)
    }

    /// Whether they meet the margin by themselves, whatever the shares are.
    pub fn has_ample_labels(&self, margin: f64) -> bool {
        self.labels.len() as f64 * margin * margin > 1.0
    }

    /// `judged` is how many of the population's rows the model has answered.
    pub fn report(&self, names: &[String], judged: usize, margin: f64) -> Shares {
        let (labelled, size) = (self.labels.len(), self.size());
        let share = |Estimate { value, low, high }| Share { share: value, low, high };
        let is_short = labelled > 0 && self.reach(labelled, size) > margin;
        // The sample would grow with the labels.
        let is_enough = |&more: &usize| self.reach(labelled + more, size + 4 * more) <= margin;
        Shares {
            rows: self.rows,
            judged,
            labelled,
            shares: names.iter().cloned().zip(self.estimates(labelled, size).map(share)).collect(),
            labels_needed: (1..self.rows).take_while(|_| is_short).find(is_enough),
            labelled_rows_differ: self.labelled_rows_differ(),
            ..Shares::default()
        }
    }

    /// Whether the model answers the labelled rows otherwise than chance explains.
    fn labelled_rows_differ(&self) -> bool {
        let (labelled, unlabelled) = (&self.labelled, &self.unlabelled);
        let differs = |key: usize| {
            let [own, others] =
                [labelled, unlabelled].map(|rows| mean(rows.iter().map(|it| it[key])));
            let [some, more] = [labelled.len(), unlabelled.len()].map(|it| it as f64);
            let error = standard_error(labelled.iter().chain(unlabelled).map(|it| it[key]));
            (own - others).abs() > SUSPICIOUS * error * (some + more) / (some * more).sqrt() + 1e-9
        };
        labelled.len().min(unlabelled.len()) >= MIN_ROWS && (0..self.fitted.len()).any(differs)
    }
}

fn has(label: &Label, key: usize) -> f64 {
    f64::from(label.contains(&key))
}
