//! Metrics of tags, whose cases are one tag of one row each.

use std::collections::HashMap;

use indexmap::IndexMap;
use serde::Serialize;

use super::case::{Case, answers};
use super::counts::Counts;
use super::ranking::auroc;

/// The figures of one tag. A share of no rows is absent.
#[derive(Debug, Serialize)]
pub(crate) struct TagMetrics {
    /// The rows whose label has it.
    pub labelled: usize,
    /// The rows whose answer has it.
    pub answered: usize,
    pub precision: Option<f64>,
    pub recall: Option<f64>,
    pub f1: Option<f64>,
    pub auroc: Option<f64>,
}

/// The figures of all tags counted together.
#[derive(Debug, Clone, Copy, Serialize)]
pub struct Micro {
    pub micro_precision: Option<f64>,
    pub micro_recall: Option<f64>,
    pub micro_f1: Option<f64>,
}

pub(crate) fn counts(cases: &[Case]) -> Counts {
    cases.iter().map(|case| Counts::of_tag(case.label == 0, case.answer == 0)).sum()
}

pub(super) fn micro(cases: &[Case]) -> Micro {
    let all = counts(cases);
    Micro { micro_precision: all.precision(), micro_recall: all.recall(), micro_f1: all.f1() }
}

/// By question id and key.
pub(crate) fn of_each<'a>(cases: &[Case<'a>]) -> IndexMap<(&'a str, &'a str), TagMetrics> {
    let mut by_tag = IndexMap::<_, Vec<_>>::new();
    for case in cases {
        let Some(key) = case.decision.tag_key() else { continue };
        by_tag.entry((case.decision.id.as_str(), key)).or_default().push(*case);
    }
    let metrics = |cases: &[Case]| {
        let all @ Counts { labelled, answered, .. } = counts(cases);
        let (precision, recall, f1) = (all.precision(), all.recall(), all.f1());
        TagMetrics {
            labelled,
            answered,
            precision,
            recall,
            f1,
            auroc: auroc(cases).filter(|_| !cases[0].decision.is_from_table),
        }
    };
    by_tag.into_iter().map(|(name, cases)| (name, metrics(&cases))).collect()
}

/// Over the tags that occur in a label or an answer. With none, nothing was missed.
pub(super) fn macro_f1(cases: &[Case]) -> f64 {
    let all: Vec<_> = of_each(cases).values().filter_map(|tag| tag.f1).collect();
    if all.is_empty() { 1.0 } else { all.iter().sum::<f64>() / all.len() as f64 }
}

/// How many rows each question's most common set of tags gets right.
pub(super) fn majority_hits(cases: &[Case]) -> usize {
    let mut sets = HashMap::<&str, HashMap<_, usize>>::new();
    for row in answers(cases) {
        let labelled = row.iter().filter(|case| case.label == 0);
        let mut set: Vec<_> = labelled.map(|case| case.decision.tag_key()).collect();
        set.sort_unstable();
        *sets.entry(&row[0].decision.id).or_default().entry(set).or_default() += 1;
    }
    sets.values().filter_map(|rows| rows.values().max()).sum()
}
