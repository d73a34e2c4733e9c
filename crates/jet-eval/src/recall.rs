//! How many rows of each label were answered rightly. Where nearly all have one label, accuracy hides
//! that.

use std::collections::BTreeMap;

use serde::Serialize;

use crate::metrics::Estimate;
use crate::target::Label;
use crate::text::excerpt;

/// Labels are skewed if the commonest has this share.
pub(crate) const SKEWED: f64 = 0.8;

#[derive(Debug, Clone, Copy, Default, Serialize)]
pub(crate) struct Found {
    pub found: usize,
    pub rows: usize,
}

/// By label. The figures are absent if there are no rows.
#[derive(Debug)]
pub(crate) struct Recall<L>(pub BTreeMap<L, Found>);

impl<L: Ord> Recall<L> {
    /// From each row's label, and whether its answer was right.
    pub fn new(rows: impl IntoIterator<Item = (L, bool)>) -> Self {
        let mut labels = BTreeMap::<_, Found>::new();
        for (label, is_right) in rows {
            let label = labels.entry(label).or_default();
            label.found += usize::from(is_right);
            label.rows += 1;
        }
        Self(labels)
    }

    fn total(&self) -> Found {
        let sum = |count: fn(&Found) -> usize| self.0.values().map(count).sum();
        Found { found: sum(|it| it.found), rows: sum(|it| it.rows) }
    }

    /// The accuracy of always giving the commonest label.
    pub fn majority(&self) -> Option<f64> {
        Some(self.0.values().map(|it| it.rows).max()? as f64 / self.total().rows as f64)
    }

    pub fn is_skewed(&self) -> bool {
        self.0.len() > 1 && self.majority() >= Some(SKEWED)
    }

    pub fn accuracy(&self, design_effect: f64) -> Option<Estimate> {
        let Found { found, rows } = self.total();
        (rows > 0)
            .then(|| Estimate::wilson(found as f64 / rows as f64, rows as f64 / design_effect))
    }

    pub fn balanced_accuracy(&self, design_effect: f64) -> Estimate {
        let counts: Vec<_> = self.0.values().map(|label| (label.found, label.rows)).collect();
        Estimate::of_mean_share(&counts, design_effect)
    }
}

/// A sentence on the rare labels `with` a profile and `without`, if they are skewed and are `classes`.
pub(crate) fn rare_label_note(
    with: &Recall<&Label>,
    without: &Recall<&Label>,
    classes: &[String],
) -> Option<String> {
    let majority = with.majority().filter(|_| with.is_skewed())?;
    let (commonest, _) = with.0.iter().max_by_key(|(_, label)| label.rows)?;
    let [with, without] = [with, without].map(|recall| {
        let (all, common) = (recall.total(), recall.0.get(commonest).copied().unwrap_or_default());
        format!("{} of {}", all.found - common.found, all.rows - common.rows)
    });
    Some(format!(
        "always answering {} is right in {majority:.3} of the rows. Of the others, {with} are found \
         with the profile, and {without} without.",
        excerpt(classes.get(*commonest.first()?)?, 80),
    ))
}
