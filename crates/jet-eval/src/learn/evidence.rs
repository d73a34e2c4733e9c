//! A topic's labelled cases, as the numbers that fits take.

use std::io;

use indexmap::IndexSet;
use jet_core::QuestionKind;
use jet_core::hidden::Feature;
use jet_core::scoring::{logistic, softmax};
use ndarray::{Array1, Array2, ArrayViewMut1, Axis};

use super::dataset::Dataset;
use super::store::{FeatureStore, Key};
use crate::held_out::{Mark, tag_loss};

/// The candidates that have examples. A fit knows no others, and calls these its classes.
pub(super) struct Classes {
    /// Their positions among the question's keys, in rising order.
    pub candidates: Vec<usize>,
    /// How many keys the question has.
    pub keys: usize,
    pub are_levels: bool,
    /// For tags, a row's label is a position in this, and not its class.
    tag_sets: Option<IndexSet<Vec<bool>>>,
    /// The logarithms of their shares of the labels, or for tags of their odds.
    pub log_shares: Array1<f64>,
}

impl Classes {
    /// Of labelled cases, of which there is at least one.
    pub fn of(study: &Dataset, cases: &[usize]) -> Self {
        let (asked, counts) = (&study.cases[cases[0]].asked, study.examples_of_each_key(cases));
        let candidates: Vec<_> = (0..counts.len()).filter(|&it| counts[it] > 0).collect();
        let share = |&it: &usize| {
            let rest = if asked.are_tags() {
                cases.len() - counts[it] + 1
            } else {
                cases.len() + candidates.len()
            };
            f64::ln((counts[it] + 1) as f64 / rest as f64)
        };
        Self {
            log_shares: candidates.iter().map(share).collect(),
            keys: counts.len(),
            are_levels: asked.question.kind() == QuestionKind::Score,
            tag_sets: asked.are_tags().then(|| study.tag_sets.clone()),
            candidates,
        }
    }

    pub fn are_tags(&self) -> bool {
        self.tag_sets.is_some()
    }

    /// Whether a row with this label belongs to the class.
    fn has(&self, label: usize, class: usize) -> bool {
        self.tag_sets.as_ref().map_or(label == class, |sets| sets[label][self.candidates[class]])
    }

    /// A row's log loss. Its score for each class becomes the slope of that loss.
    pub fn loss_and_slopes(&self, mut scores: ArrayViewMut1<f64>, label: usize) -> f64 {
        let given = scores.to_vec();
        let (loss, weights) = if self.are_tags() {
            let losses =
                given.iter().enumerate().map(|(it, &score)| tag_loss(score, self.has(label, it)));
            (losses.sum(), given.iter().copied().map(logistic).collect())
        } else {
            let weights = softmax(&given);
            (-weights[label].max(f64::MIN_POSITIVE).ln(), weights)
        };
        for (class, (score, weight)) in scores.iter_mut().zip(weights).enumerate() {
            *score = weight - f64::from(self.has(label, class));
        }
        loss
    }

    /// From a score for each class.
    pub fn mark(&self, scores: &[f64], label: usize) -> Mark {
        match self.are_tags() {
            true => Mark::of_tags(scores, |class| self.has(label, class)),
            false => Mark { label: self.candidates[label], ..Mark::of(scores, label) },
        }
    }

    /// From a score for each key.
    pub fn mark_of_keys(&self, scores: &[f64], label: usize) -> Mark {
        match &self.tag_sets {
            Some(sets) => Mark::of_tags(scores, |tag| sets[label][tag]),
            None => Mark::of(scores, self.candidates[label]),
        }
    }

    pub fn len(&self) -> usize {
        self.candidates.len()
    }

    pub fn unseen(&self) -> Vec<usize> {
        (0..self.keys).filter(|it| self.candidates.binary_search(it).is_err()).collect()
    }

    /// A score for each key from one for each class.
    pub fn spread_out(&self, scores: impl IntoIterator<Item = f64>) -> Vec<f64> {
        const NEVER: f64 = -1e4;
        let mut all = vec![NEVER; self.keys];
        self.candidates.iter().zip(scores).for_each(|(&candidate, score)| all[candidate] = score);
        all
    }

    /// Each class's level, in deviations from the mean of `labels`.
    pub fn standard_levels(&self, labels: &[usize]) -> Array1<f64> {
        let levels: Array1<f64> = self.candidates.iter().map(|&level| level as f64).collect();
        let labelled = levels.select(Axis(0), labels);
        (levels - labelled.sum() / labels.len() as f64) / labelled.std(0.0).max(0.5)
    }
}

/// Labelled cases whose hidden states are in the cache.
#[derive(Clone, Default)]
pub(super) struct Evidence {
    pub cases: Vec<usize>,
    pub keys: Vec<Key>,
    /// Their classes, or their sets of tags.
    pub labels: Vec<usize>,
    /// The same for cases that are copies of each other.
    pub groups: Vec<usize>,
}

impl Evidence {
    /// Leaves out the cases that the model failed on.
    pub fn of(
        study: &Dataset,
        cases: &[usize],
        classes: &Classes,
        cache: &dyn FeatureStore,
    ) -> Self {
        let mut evidence = Self::default();
        for &index in cases {
            let case = &study.cases[index];
            let class = case.label.and_then(|it| match classes.are_tags() {
                true => Some(it),
                false => classes.candidates.binary_search(&it).ok(),
            });
            if let Some(class) = class.filter(|_| cache.get(&case.key).is_some()) {
                evidence.cases.push(index);
                evidence.keys.push(case.key);
                evidence.labels.push(class);
                evidence.groups.push(case.group);
            }
        }
        evidence
    }

    pub fn len(&self) -> usize {
        self.cases.len()
    }

    /// The given rows, and then all of `more`.
    pub fn part(&self, rows: std::ops::Range<usize>, more: &Self) -> Self {
        Self {
            cases: [&self.cases[rows.clone()], &more.cases].concat(),
            keys: [&self.keys[rows.clone()], &more.keys].concat(),
            groups: [&self.groups[rows.clone()], &more.groups].concat(),
            labels: [&self.labels[rows], &more.labels].concat(),
        }
    }

    /// One for a row's own class or tags, and zero for the others.
    pub fn targets(&self, classes: &Classes) -> Array2<f64> {
        let is_own = |(row, class): (usize, usize)| f64::from(classes.has(self.labels[row], class));
        Array2::from_shape_fn((self.len(), classes.len()), is_own)
    }

    pub fn vectors(&self, feature: Feature, cache: &dyn FeatureStore) -> io::Result<Array2<f32>> {
        let mut numbers = Vec::new();
        for key in &self.keys {
            numbers.extend(cache.vector(key, feature)?);
        }
        Array2::from_shape_vec((self.len(), numbers.len() / self.len()), numbers)
            .map_err(io::Error::other)
    }
}
