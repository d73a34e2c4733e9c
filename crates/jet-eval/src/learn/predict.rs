//! Applies a profile to the hidden states in a store, as the engine would.

use std::io;

use itertools::Itertools;
use jet_core::profile::{Head, Profile};

use super::features::union;
use super::{Dataset, FeatureRequest, FeatureStore};
use crate::answers::Checked;
use crate::case::Case;
use crate::run::Decision;
use crate::{ERROR_RATE, Evaluation, Run};

impl Dataset {
    /// What the profile reads of the labelled cases.
    pub fn feature_request(&self, profile: &Profile) -> FeatureRequest {
        let heads = self.labelled().filter_map(|case| profile.head(&case.asked.question));
        FeatureRequest {
            cases: self.labelled().cloned().collect(),
            zero_shot: self.labelled().filter(|it| needs_zero_shot(it, profile)).cloned().collect(),
            features: union(heads.map(|head| &head.features[..])),
        }
    }

    /// What `jet eval` would report, had so many rows `failed` before the model's pass.
    pub fn evaluate(
        &self,
        profile: &Profile,
        store: &dyn FeatureStore,
        failed: usize,
    ) -> io::Result<Evaluation> {
        let mut run = Run { model: Some(profile.model.clone()), failed, ..Run::default() };
        for case in self.labelled() {
            let is_whole =
                store.zero_shot_scores(&case.key()).is_some() || !needs_zero_shot(case, profile);
            let Some(scores) = scores(case, profile, store)?.filter(|_| is_whole) else {
                run.failed += usize::from(store.get(&case.key()).is_some());
                continue;
            };
            let probabilities = case.asked.target.probabilities(&scores);
            let answer = Checked { probabilities, raw: None, is_from_table: false };
            run.decisions.push(Decision { case: case.clone(), answer, baseline: None });
        }
        Evaluation::new(&run, ERROR_RATE).map_err(io::Error::other)
    }
}

fn needs_zero_shot(case: &Case, profile: &Profile) -> bool {
    profile.head(&case.asked.question).is_none_or(Head::needs_zero_shot)
}

/// None if the store lacks the case. A head is stacked only where there is a zero-shot answer.
pub(super) fn scores(
    case: &Case,
    profile: &Profile,
    store: &dyn FeatureStore,
) -> io::Result<Option<Vec<f64>>> {
    let (question, key) = (&case.asked.question, case.key());
    let mut zero_shot = store.zero_shot_scores(&key).map(<[f64]>::to_vec);
    let Some(head) = profile.head(question).filter(|_| store.get(&key).is_some()) else {
        zero_shot.iter_mut().for_each(|scores| profile.adjust(question, scores));
        return Ok(zero_shot);
    };
    let vectors: Vec<_> = head.features.iter().map(|&it| store.vector(&key, it)).try_collect()?;
    Ok(Some(match zero_shot {
        Some(zero_shot) => head.scores(question, &vectors, &zero_shot),
        None => head.learned_scores(&vectors),
    }))
}
