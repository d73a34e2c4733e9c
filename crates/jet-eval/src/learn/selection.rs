//! Makes the profile: a calibration for every task, and a head where that does better.

use std::io;

use itertools::Itertools;
use jet_core::Provenance;
use jet_core::profile::Profile;

use super::features::union;
use super::head::ChosenHead;
use super::plan::Task;
use super::report::QuestionReport;
use super::{FeatureRequest, FeatureStore, LearnOptions, TrainingPlan, TrainingReport};
use crate::CalibrationOptions;
use crate::answers::RawScores;
use crate::calibrate::{self, Basis, Choice};
use crate::case::Case;
use crate::prediction::Prediction;

/// A profile whose heads are chosen, but not yet fitted.
pub struct Selection {
    profile: Profile,
    tasks: Vec<Selected>,
    warnings: Vec<String>,
}

/// What was chosen for one task.
pub(super) struct Selected {
    pub task: Task,
    pub calibration: Option<Choice>,
    /// Whether corrections were kept without the rows that were right. They get no head.
    pub has_only_mistakes: bool,
    /// The labelled cases that have zero-shot answers, with those as they are, and as calibrated.
    pub answered: Vec<Case>,
    pub zero_shot: Vec<Prediction>,
    pub calibrated: Vec<Prediction>,
    pub head: Option<ChosenHead>,
}

impl Selection {
    /// The store must hold what the plan requested, but for rows that failed.
    pub fn new(
        plan: TrainingPlan,
        store: &dyn FeatureStore,
        model: &str,
        run: &Provenance,
    ) -> io::Result<Self> {
        let TrainingPlan { tasks, options: LearnOptions { pool, corrected, .. } } = plan;
        let scored =
            tasks.iter().flat_map(|task| &task.cases[..task.zero_shot]).filter_map(|case| {
                let answer = store.get(&case.key())?.zero_shot.clone()?;
                let (scores, tokens_per_candidate) = (answer.scores, answer.tokens_per_candidate);
                Some((case.clone(), RawScores { scores, tokens_per_candidate }))
            });
        let options = CalibrationOptions { pool, corrected, label_free: false };
        // Heads can be learned even if no zero-shot question fits the context.
        let (profile, mut choices, warnings) =
            match calibrate::fit(&scored.collect_vec(), model, run, options) {
                Ok(it) => (it.profile, it.choices, it.warnings),
                Err(_) => (Profile::new(model, run), Default::default(), Vec::new()),
            };
        let select = |task: Task| {
            let fingerprint = task.scope.map(|it| it.fingerprint(&task.cases[0].asked.question));
            Selected::new(task, fingerprint.and_then(|it| choices.remove(&it)), corrected, store)
        };
        let tasks: Vec<_> = tasks.into_iter().map(select).try_collect()?;
        if tasks.iter().all(|task| task.answered.is_empty() && task.head.is_none()) {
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
        for selected @ Selected { task, head, .. } in &tasks {
            let fitted = head.as_ref().map(|head| head.fit(task, store)).transpose()?;
            if let Some((scope, fitted)) = task.scope.zip(fitted.as_ref()) {
                let question = &task.cases[0].asked.question;
                profile
                    .insert_head(scope, question, fitted.head.clone())
                    .map_err(io::Error::other)?;
            }
            questions.push(QuestionReport::new(selected, fitted, &profile, store)?);
        }
        Ok((profile, TrainingReport { questions, warnings, test: None }))
    }
}

impl Selected {
    fn new(
        task: Task,
        calibration: Option<Choice>,
        corrected: bool,
        store: &dyn FeatureStore,
    ) -> io::Result<Self> {
        let predict = |case: &Case| {
            let (scores, label) = (store.zero_shot_scores(&case.key())?, case.label.as_ref()?);
            Some((case.clone(), Prediction::new(case.asked.target, scores, label)))
        };
        let (answered, zero_shot): (_, Vec<_>) =
            task.labelled_zero_shot().iter().filter_map(predict).unzip();
        let (calibrated, has_only_mistakes) = match calibration.as_ref().map(|it| &it.basis) {
            Some(Basis::CrossValidated { after, .. }) => (after.clone(), false),
            basis => (zero_shot.clone(), corrected && matches!(basis, Some(Basis::OnlyMistakes))),
        };
        let head =
            if has_only_mistakes { None } else { ChosenHead::new(&task, &calibrated, store)? };
        Ok(Self { task, calibration, has_only_mistakes, answered, zero_shot, calibrated, head })
    }
}
