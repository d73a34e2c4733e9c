//! Makes the profile: a calibration for every task, and a head where that does better.

use std::io;

use itertools::Itertools;
use jet_core::Provenance;
use jet_core::profile::Profile;

use super::features::union;
use super::head::Selected;
use super::plan::Task;
use super::report::QuestionReport;
use super::training_set::TrainingSet;
use super::{FeatureRequest, FeatureStore, PlanOptions, TrainingPlan, TrainingReport};
use crate::answers::RawScores;
use crate::case::Case;
use crate::{Calibration, CalibrationOptions};

/// A profile whose heads are chosen, but not yet fitted.
pub struct Selection {
    profile: Profile,
    tasks: Vec<Selected>,
    warnings: Vec<String>,
}

impl Selection {
    /// The store must hold what the plan requested, but for rows that failed.
    pub fn new(
        plan: TrainingPlan,
        store: &dyn FeatureStore,
        model: &str,
        run: &Provenance,
    ) -> io::Result<Self> {
        let TrainingPlan { tasks, options: PlanOptions { pool, corrected, .. } } = plan;
        let scored = |case: &Case| {
            let answer = store.get(&case.key())?.zero_shot.clone()?;
            let (scores, tokens_per_candidate) = (answer.scores, answer.tokens_per_candidate);
            Some((case.clone(), RawScores { scores, tokens_per_candidate }))
        };
        let all = tasks.iter().flat_map(|task| &task.cases[..task.zero_shot]).filter_map(scored);
        let options = CalibrationOptions { pool, corrected, label_free: false };
        // Heads can be learned even if no zero-shot question fits the context, and this fits nothing.
        let Calibration { profile, mut choices, warnings, .. } =
            crate::calibrate::fit(&all.collect_vec(), model, run, options)
                .map_err(io::Error::other)?;
        let select = |task: Task| {
            let fingerprint = task.scope.map(|it| it.fingerprint(&task.cases[0].asked.question));
            Selected::new(task, fingerprint.and_then(|it| choices.remove(&it)), corrected, store)
        };
        let tasks: Vec<_> = tasks.into_iter().map(select).try_collect()?;
        if tasks.iter().all(|task| task.zero_shot.is_empty() && task.head.is_none()) {
            return Err(io::Error::other(
                "no labelled row was answered, so there is nothing to learn",
            ));
        }
        Ok(Self { profile: profile.learned(), tasks, warnings })
    }

    /// The hidden states that the chosen heads read, of the rows that have not been read.
    pub fn feature_request(&self) -> FeatureRequest {
        let heads = self.tasks.iter().filter_map(|it| Some((&it.task, it.head.as_ref()?)));
        let cases = heads.clone().flat_map(|(task, _)| &task.cases[task.read_first()..]);
        let features = union(heads.map(|(_, head)| &head.hyperparameters.features[..]));
        FeatureRequest { cases: cases.cloned().collect(), zero_shot: Vec::new(), features }
    }

    /// The store must now hold that request too.
    pub fn fit(self, store: &dyn FeatureStore) -> io::Result<(Profile, TrainingReport)> {
        let Self { mut profile, tasks, warnings } = self;
        let mut questions = Vec::new();
        for mut selected in tasks {
            let (task, mut fitted) = (&selected.task, None);
            if let Some((scope, chosen)) = task.scope.zip(selected.head.as_ref()) {
                let (head, held_out) = chosen.fit(&TrainingSet::new(task, store))?;
                let question = &task.cases[0].asked.question;
                profile.insert_head(scope, question, head.clone()).map_err(io::Error::other)?;
                (fitted, selected.held_out) = (Some(head), held_out);
            }
            questions.push(QuestionReport::new(&selected, fitted, &profile, store)?);
        }
        Ok((profile, TrainingReport { questions, warnings, test: None }))
    }
}
