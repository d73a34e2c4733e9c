//! Makes the profile: a calibration for every task, and a head where that does better.

use std::io;
use std::iter::zip;

use itertools::Itertools;
use jet_core::Provenance;
use jet_core::profile::Profile;

use super::features::union;
use super::head::{ChosenHead, HeldOut};
use super::plan::Task;
use super::report::QuestionReport;
use super::training_set::TrainingSet;
use super::{FeatureRequest, FeatureStore, LearnOptions, TrainingPlan, TrainingReport};
use crate::answers::RawScores;
use crate::calibrate::{self, Basis, Choice};
use crate::case::Case;
use crate::prediction::Prediction;
use crate::{Calibration, CalibrationOptions};

/// A profile whose heads are chosen, but not yet fitted.
pub struct Selection {
    profile: Profile,
    tasks: Vec<Selected>,
    warnings: Vec<String>,
}

/// What was chosen for one task.
pub(super) struct Selected {
    pub task: Task,
    /// What calibrating does to it, in a few words.
    pub calibration: &'static str,
    /// Whether corrections were kept without the rows that were right. They get no head.
    pub has_only_mistakes: bool,
    /// The zero-shot answers to labelled cases, with no profile.
    pub zero_shot: Vec<Prediction>,
    /// The calibration's, until a head is fitted.
    pub held_out: HeldOut,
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
        let scored = |case: &Case| {
            let answer = store.get(&case.key())?.zero_shot.clone()?;
            let (scores, tokens_per_candidate) = (answer.scores, answer.tokens_per_candidate);
            Some((case.clone(), RawScores { scores, tokens_per_candidate }))
        };
        let all = tasks.iter().flat_map(|task| &task.cases[..task.zero_shot]).filter_map(scored);
        let options = CalibrationOptions { pool, corrected, label_free: false };
        // Heads can be learned even if no zero-shot question fits the context, and this fits nothing.
        let Calibration { profile, mut choices, warnings, .. } =
            calibrate::fit(&all.collect_vec(), model, run, options).map_err(io::Error::other)?;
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

impl Selected {
    fn new(
        task: Task,
        choice: Option<Choice>,
        corrected: bool,
        store: &dyn FeatureStore,
    ) -> io::Result<Self> {
        let predict = |case: &Case| {
            let (scores, label) = (store.zero_shot_scores(&case.key())?, case.label.as_ref()?);
            Some((case.clone(), Prediction::new(case.asked.target, scores, label)))
        };
        let (answered, zero_shot): (Vec<_>, Vec<_>) =
            task.labelled_zero_shot().iter().filter_map(predict).unzip();
        let basis = choice.as_ref().map(|choice| &choice.basis);
        let (predictions, cases) = match basis {
            Some(Basis::HeldOut(_, after)) => {
                (after.clone(), zip(answered, after.clone()).collect())
            }
            // Probabilities that are not calibrated say nothing against a label.
            _ => (zero_shot.clone(), Vec::new()),
        };
        let has_only_mistakes = corrected && matches!(basis, Some(Basis::OnlyMistakes));
        let (rows, calibration) =
            (TrainingSet::new(&task, store), choice.map_or("temperature", |it| it.kept()));
        let head = if has_only_mistakes { None } else { ChosenHead::new(&rows, &predictions)? };
        let held_out = HeldOut { predictions, cases };
        Ok(Self { task, calibration, has_only_mistakes, zero_shot, held_out, head })
    }
}
