//! A task's labelled cases, as the arrays that fits take.

use std::io;
use std::ops::Range;

use itertools::Itertools;
use jet_core::hidden::Feature;
use ndarray::{Array1, Array2, Axis};

use super::FeatureStore;
use super::plan::Task;
use crate::case::{Asked, Case};
use crate::cross_validation::{Fold, cross_val_predict, group_k_fold};
use crate::logistic::{self, Prior, Sample};
use crate::prediction::Prediction;
use crate::target::Target;

const FOLDS: usize = 10;
/// The score of a key that no label has.
const NEVER: f64 = -1e4;

/// Labelled cases whose hidden states are in the store. Each of its arrays has a row for each case, and
/// a column for each class.
#[derive(Clone)]
pub(super) struct TrainingSet<'a> {
    pub cases: Vec<&'a Case>,
    pub task: &'a Task,
    pub asked: &'a Asked,
    /// The keys that are in any of the task's labels, in rising order. A fit knows no others.
    pub classes: Vec<usize>,
    /// The logarithm of each one's share of those labels, or for tags of its odds.
    pub base_rates: Array1<f64>,
    pub store: &'a dyn FeatureStore,
}

/// An input to a logistic regression, and the prior of its coefficient.
pub(super) type Term = (Array2<f64>, Prior);

impl<'a> TrainingSet<'a> {
    /// Of all the task's labelled cases, but for those that the model failed on.
    pub fn new(task: &'a Task, store: &'a dyn FeatureStore) -> Self {
        let asked = &*task.cases[0].asked;
        let (counts, classes): (Vec<_>, Vec<_>) = task.labelled_keys().dedup_with_count().unzip();
        let base_rate = |count: usize| match asked.target {
            Target::Multiclass => (count + 1) as f64 / (task.labels + classes.len()) as f64,
            Target::Multilabel => (count + 1) as f64 / (task.labels - count + 1) as f64,
        };
        let base_rates = counts.into_iter().map(base_rate).map(f64::ln).collect();
        Self { cases: Vec::new(), task, asked, classes, base_rates, store }.with(task.labelled())
    }

    /// The same classes, with those of other cases that are in the store.
    pub fn with(&self, cases: impl IntoIterator<Item = &'a Case>) -> Self {
        let cases = cases.into_iter().filter(|case| self.store.get(&case.key()).is_some());
        Self { cases: cases.collect(), ..self.clone() }
    }

    /// Some of its rows, and then the options' own texts, which are learned from and never tested on.
    pub fn with_options(&self, rows: Range<usize>) -> Self {
        self.with(self.cases[rows].iter().copied().chain(&self.task.option_examples))
    }

    pub fn select(&self, rows: &[usize]) -> Self {
        self.with(rows.iter().map(|&row| self.cases[row]))
    }

    pub fn len(&self) -> usize {
        self.cases.len()
    }

    pub fn groups(&self) -> Vec<usize> {
        self.cases.iter().map(|case| case.group).collect()
    }

    pub fn folds(&self) -> Vec<Fold> {
        group_k_fold(&self.groups(), FOLDS, None)
    }

    /// One for the classes in a row's label, and zero for the others.
    pub fn targets(&self) -> Array2<f64> {
        Array2::from_shape_fn((self.len(), self.classes.len()), |(row, class)| {
            f64::from(self.cases[row].label.iter().flatten().contains(&self.classes[class]))
        })
    }

    /// For a scale, each class's level in deviations from the mean label.
    pub fn standard_levels(&self) -> Option<Array1<f64>> {
        let levels: Array1<f64> = self.classes.iter().map(|&level| level as f64).collect();
        let labelled = self.targets().dot(&levels);
        (self.asked.kind == jet_core::QuestionKind::Score)
            .then(|| (levels - labelled.sum() / self.len() as f64) / labelled.std(0.0).max(0.5))
    }

    pub fn vectors(&self, feature: Feature) -> io::Result<Array2<f32>> {
        self.store.vectors(self.cases.iter().map(|case| case.key()), feature)
    }

    /// The root mean square of scores. A softmax does not see a row's own mean, so there it is left out.
    pub fn spread(&self, scores: &Array2<f64>) -> f64 {
        let square = match self.asked.target {
            Target::Multiclass => scores.var_axis(Axis(1), 0.0).sum() / scores.nrows() as f64,
            Target::Multilabel => scores.pow2().sum() / scores.len() as f64,
        };
        square.sqrt().max(1e-6)
    }

    /// The columns' means, and the spread of what is left without them.
    pub fn centres_and_spread(&self, scores: &Array2<f64>) -> (Array1<f64>, f64) {
        let centres = scores.sum_axis(Axis(0)) / scores.nrows() as f64;
        let spread = self.spread(&(scores - &centres));
        (centres, spread)
    }

    /// A score for each key from one for each class.
    pub fn by_key<'b>(&self, scores: impl IntoIterator<Item = &'b f64>) -> Vec<f64> {
        let mut all = vec![NEVER; self.asked.keys.len()];
        self.classes.iter().zip(scores).for_each(|(&key, &score)| all[key] = score);
        all
    }

    /// From each row's scores by key.
    pub fn predictions(&self, scores: impl IntoIterator<Item = Vec<f64>>) -> Vec<Prediction> {
        let labels = self.cases.iter().flat_map(|case| &case.label);
        labels
            .zip(scores)
            .map(|(label, it)| Prediction::new(self.asked.target, &it, label))
            .collect()
    }

    /// The coefficients of the terms whose sum makes the labels most likely.
    pub fn fit(&self, terms: &[Term]) -> Vec<f64> {
        let (priors, samples) = self.samples(terms);
        logistic::fit(self.asked.target, &priors, &samples)
    }

    /// Each row's scores by key, under such coefficients that were fitted without its fold.
    pub fn cross_val_scores(&self, terms: &[Term]) -> Vec<Vec<f64>> {
        let (priors, samples) = &self.samples(terms);
        cross_val_predict(&self.folds(), |fold| {
            let train = fold.train.iter().map(|&row| &samples[row]).collect_vec();
            let coefficients = logistic::fit(self.asked.target, priors, &train);
            move |row: usize| self.by_key(&samples[row].scores(&coefficients))
        })
    }

    fn samples(&self, terms: &[Term]) -> (Vec<Prior>, Vec<Sample>) {
        let targets = self.targets();
        let sample = |row| Sample {
            inputs: terms.iter().map(|(input, _)| input.row(row).to_vec()).collect(),
            truth: targets.row(row).to_vec(),
        };
        (terms.iter().map(|&(_, prior)| prior).collect(), (0..self.len()).map(sample).collect())
    }
}
