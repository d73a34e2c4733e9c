//! Applies a profile to observed rows, as the engine would.

use std::io;

use jet_core::profile::{Head, Profile};
use jet_core::scoring::weights;

use super::cache::Cache;
use super::study::{Case, Needs, Study};
use crate::{Evaluation, Judged};

/// `jet eval`'s default.
const ERROR_RATE: f64 = 0.05;

/// What the profile reads of the study's labelled cases.
pub fn needs(study: &Study, profile: &Profile) -> Needs {
    let mut needs = Needs { features: Some(Default::default()), ..Needs::default() };
    for (index, case) in study.cases.iter().enumerate().filter(|(_, case)| case.label.is_some()) {
        let head = profile.head(&case.asked.question);
        needs.cases.push(index);
        needs.direct.extend(head.is_none_or(Head::asks_directly).then_some(index));
        let features = head.iter().flat_map(|head| head.features.iter());
        needs.features.iter_mut().for_each(|all| all.extend(features.clone()));
    }
    needs
}

/// What `jet eval` would report, had so many rows `failed` before the model's pass.
pub fn evaluate(
    study: &Study,
    profile: &Profile,
    cache: &Cache,
    failed: usize,
) -> io::Result<Evaluation> {
    let mut judged =
        Judged { model: Some(profile.model().to_owned()), failed, ..Judged::default() };
    for (index, case) in study.cases.iter().enumerate().filter(|(_, case)| case.label.is_some()) {
        let is_whole = cache.direct_scores(&case.key).is_some()
            || profile.head(&case.asked.question).is_some_and(|head| !head.asks_directly());
        match scores(case, profile, cache)?.filter(|_| is_whole) {
            Some(scores) => {
                let weights = weights(&case.asked.question, &scores);
                judged.decisions.extend(study.decisions(index, weights, None));
            }
            None => judged.failed += usize::from(cache.get(&case.key).is_some()),
        }
    }
    Evaluation::new(&judged, ERROR_RATE).map_err(io::Error::other)
}

/// None if the case was not observed. A head leans only where there is a direct answer.
pub(super) fn scores(
    case: &Case,
    profile: &Profile,
    cache: &Cache,
) -> io::Result<Option<Vec<f64>>> {
    let (question, direct) = (&case.asked.question, cache.direct_scores(&case.key));
    let Some(head) = profile.head(question).filter(|_| cache.get(&case.key).is_some()) else {
        let mut scores = direct.map(<[f64]>::to_vec);
        scores.iter_mut().for_each(|scores| profile.adjust(question, scores));
        return Ok(scores);
    };
    let vectors = cache.vectors(&case.key, &head.features)?;
    Ok(Some(match direct {
        Some(direct) => head.scores(question, &vectors, direct),
        None => head.learned_scores(&vectors),
    }))
}
