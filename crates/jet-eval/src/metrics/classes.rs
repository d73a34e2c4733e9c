//! Metrics that count rows by class.

use std::collections::HashMap;

use indexmap::IndexMap;

use super::{Case, Counts, Estimate};

/// A class is one key of one question, so that pooled questions do not share their "true".
pub(super) struct Classes<'a>(IndexMap<(&'a str, &'a str), Counts>);

impl<'a> Classes<'a> {
    pub fn count(cases: &[Case<'a>]) -> Self {
        let mut classes = IndexMap::<_, Counts>::new();
        for case in cases {
            let id = case.decision.id.as_str();
            let expected = classes.entry((id, case.expected_key())).or_default();
            expected.labelled += 1;
            expected.right += usize::from(case.is_right());
            classes.entry((id, case.answered_key())).or_default().answered += 1;
        }
        Self(classes)
    }

    /// Mean recall over the classes that occur as a label.
    pub fn balanced_accuracy(&self) -> Estimate {
        let labelled = self.0.values().filter(|class| class.labelled > 0);
        Estimate::of_mean_share(&labelled.map(|c| (c.right, c.labelled)).collect::<Vec<_>>(), 1.0)
    }

    /// Mean F1 over the classes that occur as a label or as an answer.
    pub fn macro_f1(&self) -> f64 {
        self.0.values().filter_map(|class| class.f1()).sum::<f64>() / self.0.len() as f64
    }

    /// How many cases each question's most common label gets right.
    pub fn majority_hits(&self) -> usize {
        let mut most = HashMap::<&str, usize>::new();
        for ((id, _), class) in &self.0 {
            let most = most.entry(id).or_default();
            *most = class.labelled.max(*most);
        }
        most.values().sum()
    }
}
