//! How many rows of each label a fit gets right. Where nearly all have one label, accuracy hides that.

use std::collections::BTreeMap;

use indexmap::IndexMap;
use serde::Serialize;

use crate::decision::excerpt;
use crate::held_out::{Mark, mean};
use crate::metrics::Estimate;

/// Labels are skewed if the commonest has this share.
pub(crate) const SKEWED: f64 = 0.8;

#[derive(Debug, Clone, Copy, Default, Serialize)]
pub(crate) struct Found {
    pub found: usize,
    pub rows: usize,
}

/// By label.
pub(crate) struct Recall(BTreeMap<usize, Found>);

impl Recall {
    pub fn of(marks: &[Mark]) -> Self {
        let mut labels = BTreeMap::<_, Found>::new();
        for mark in marks {
            let label = labels.entry(mark.label).or_default();
            label.found += usize::from(mark.is_right);
            label.rows += 1;
        }
        Self(labels)
    }

    /// The accuracy of always giving the commonest label.
    pub fn majority(&self) -> Option<f64> {
        let rows = || self.0.values().map(|label| label.rows);
        Some(rows().max()? as f64 / rows().sum::<usize>() as f64)
    }

    pub fn is_skewed(&self) -> bool {
        self.0.len() > 1 && self.majority() >= Some(SKEWED)
    }

    /// What a fit is chosen by: accuracy, or balanced accuracy where the labels are skewed.
    pub fn merit(marks: &[Mark]) -> f64 {
        let recall = Self::of(marks);
        match recall.balanced_accuracy(1.0).filter(|_| recall.is_skewed()) {
            Some(balanced) => balanced.value,
            None => mean(marks.iter().map(|mark| f64::from(mark.is_right))),
        }
    }

    pub fn balanced_accuracy(&self, design_effect: f64) -> Option<Estimate> {
        let counts: Vec<_> = self.0.values().map(|label| (label.found, label.rows)).collect();
        (!counts.is_empty()).then(|| Estimate::of_mean_share(&counts, design_effect))
    }

    pub fn by_key(&self, keys: &[String]) -> IndexMap<String, Found> {
        self.0
            .iter()
            .filter_map(|(&label, &found)| Some((keys.get(label)?.clone(), found)))
            .collect()
    }

    /// For skewed labels, a sentence on the rare ones `with` a profile and `without`.
    pub fn note(with: &Self, without: &Self, keys: &[String]) -> Option<String> {
        let majority = with.majority().filter(|_| with.is_skewed())?;
        let commonest = with.0.iter().max_by_key(|(_, label)| label.rows).map(|(&it, _)| it)?;
        let rare = |recall: &Self| {
            let others =
                || recall.0.iter().filter(|(label, _)| **label != commonest).map(|(_, it)| it);
            let found: usize = others().map(|it| it.found).sum();
            format!("{found} of {}", others().map(|it| it.rows).sum::<usize>())
        };
        Some(format!(
            "always answering {} is right in {majority:.3} of the rows. Of the others, {} are found \
             with the profile, and {} without.",
            excerpt(keys.get(commonest)?, 80),
            rare(with),
            rare(without)
        ))
    }
}
