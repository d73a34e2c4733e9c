//! A topic's labelled cases, as the numbers that fits take.

use std::io;

use jet_core::QuestionKind;
use jet_core::hidden::Feature;
use ndarray::{Array1, Array2, Axis};

use super::cache::{Cache, Key};
use super::study::Study;

/// The candidates that have examples. A fit knows no others, and calls these its classes.
pub(super) struct Classes {
    /// Their positions among the question's keys, in rising order.
    pub candidates: Vec<usize>,
    /// How many keys the question has.
    pub keys: usize,
    pub are_levels: bool,
    /// The logarithms of their shares of the labels.
    pub log_shares: Array1<f64>,
}

impl Classes {
    /// Of labelled cases, of which there is at least one.
    pub fn of(study: &Study, cases: &[usize]) -> Self {
        let asked = &study.cases[cases[0]].asked;
        let mut counts = vec![0.0; asked.keys.len()];
        cases.iter().filter_map(|&case| study.cases[case].label).for_each(|it| counts[it] += 1.0);
        let candidates: Vec<_> = (0..counts.len()).filter(|&it| counts[it] > 0.0).collect();
        let share =
            |&it: &usize| f64::ln((counts[it] + 1.0) / (cases.len() + candidates.len()) as f64);
        Self {
            log_shares: candidates.iter().map(share).collect(),
            keys: counts.len(),
            are_levels: asked.question.kind() == QuestionKind::Score,
            candidates,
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
    /// Their classes.
    pub labels: Vec<usize>,
}

impl Evidence {
    /// Leaves out the cases that the model failed on.
    pub fn of(study: &Study, cases: &[usize], classes: &Classes, cache: &Cache) -> Self {
        let mut evidence = Self::default();
        for &index in cases {
            let case = &study.cases[index];
            let class = case.label.and_then(|it| classes.candidates.binary_search(&it).ok());
            if let Some(class) = class.filter(|_| cache.get(&case.key).is_some()) {
                evidence.cases.push(index);
                evidence.keys.push(case.key);
                evidence.labels.push(class);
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
            labels: [&self.labels[rows], &more.labels].concat(),
        }
    }

    /// One for a row's own class, and zero for the others.
    pub fn targets(&self, classes: &Classes) -> Array2<f64> {
        let is_own = |(row, class): (usize, usize)| f64::from(self.labels[row] == class);
        Array2::from_shape_fn((self.len(), classes.len()), is_own)
    }

    pub fn vectors(&self, feature: Feature, cache: &Cache) -> io::Result<Array2<f32>> {
        let mut numbers = Vec::new();
        for key in &self.keys {
            numbers.extend(cache.vector(key, feature)?);
        }
        Array2::from_shape_vec((self.len(), numbers.len() / self.len()), numbers)
            .map_err(io::Error::other)
    }
}
