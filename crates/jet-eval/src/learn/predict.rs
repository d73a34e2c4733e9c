//! Applies a profile to observed rows, as the engine would.

use std::io;

use jet_core::profile::{Head, Profile};
use jet_core::scoring::weights;

use super::dataset::{Case, Dataset, FeatureRequest};
use super::store::FeatureStore;
use crate::{Evaluation, Run};

/// `jet eval`'s default.
const ERROR_RATE: f64 = 0.05;

impl Dataset {
    /// What the profile reads of the study's labelled cases.
    pub fn feature_request(&self, profile: &Profile) -> FeatureRequest {
        let mut needs = FeatureRequest {
            dataset: self.clone().into(),
            features: Some(Default::default()),
            ..FeatureRequest::default()
        };
        for (index, case) in self.cases.iter().enumerate().filter(|(_, case)| case.label.is_some())
        {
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
        &self,
        profile: &Profile,
        cache: &dyn FeatureStore,
        failed: usize,
    ) -> io::Result<Evaluation> {
        let mut judged = Run { model: Some(profile.model().to_owned()), failed, ..Run::default() };
        for (index, case) in self.cases.iter().enumerate().filter(|(_, case)| case.label.is_some())
        {
            let is_whole = cache.zero_shot_scores(&case.key).is_some()
                || profile.head(&case.asked.question).is_some_and(|head| !head.asks_directly());
            match scores(case, profile, cache)?.filter(|_| is_whole) {
                Some(scores) => {
                    let weights = weights(&case.asked.question, &scores);
                    judged.decisions.extend(self.decisions(index, weights, None));
                }
                None => judged.failed += usize::from(cache.get(&case.key).is_some()),
            }
        }
        Evaluation::new(&judged, ERROR_RATE).map_err(io::Error::other)
    }
}

/// None if the case was not observed. A head leans only where there is a direct answer.
pub(super) fn scores(
    case: &Case,
    profile: &Profile,
    cache: &dyn FeatureStore,
) -> io::Result<Option<Vec<f64>>> {
    let (question, direct) = (&case.asked.question, cache.zero_shot_scores(&case.key));
    let Some(head) = profile.head(question).filter(|_| cache.get(&case.key).is_some()) else {
        let mut scores = direct.map(<[f64]>::to_vec);
        scores.iter_mut().for_each(|scores| profile.adjust(question, scores));
        return Ok(scores);
    };
    let vectors = head
        .features
        .iter()
        .map(|&it| cache.vector(&case.key, it))
        .collect::<io::Result<Vec<_>>>()?;
    Ok(Some(match direct {
        Some(direct) => head.scores(question, &vectors, direct),
        None => head.learned_scores(&vectors),
    }))
}
