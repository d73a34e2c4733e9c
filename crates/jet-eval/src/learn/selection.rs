//! Makes the profile: calibrated entries for every topic, and heads where they do better.

use std::io;
use std::sync::Arc;

use jet_core::profile::Profile;
use jet_core::{Error, Provenance};

use super::dataset::{Dataset, FeatureRequest};
use super::lesson::Learned;
use super::plan::TrainingPlan;
use super::report::TrainingReport;
use super::store::FeatureStore;
use super::task_fit::Plan;
use crate::decision::RawScores;
use crate::{CalibrationOptions, Run, calibrate};

/// A profile whose heads are chosen, but not yet fitted.
pub struct Selection {
    dataset: Arc<Dataset>,
    profile: Profile,
    plans: Vec<Plan>,
    warnings: Vec<String>,
}

impl Selection {
    /// The cache must hold what the syllabus needs, but for rows that failed.
    pub fn new(
        syllabus: TrainingPlan,
        cache: &dyn FeatureStore,
        model: &str,
        run: &Provenance,
    ) -> io::Result<Self> {
        let TrainingPlan { dataset, topics, options } = syllabus;
        let study = &*dataset;
        let (model_name, provenance) = (Some(model.to_owned()), Some(run.clone()));
        let mut judged = Run { model: model_name, provenance, ..Run::default() };
        for &case in topics.iter().flat_map(|topic| &topic.cases[..topic.direct]) {
            let direct = cache.get(&study.cases[case].key).and_then(|it| it.direct.clone());
            judged.decisions.extend(direct.into_iter().flat_map(|direct| {
                let (scores, tokens_per_candidate) = (direct.scores, direct.tokens_per_candidate);
                study.decisions(case, Vec::new(), Some(RawScores { scores, tokens_per_candidate }))
            }));
        }
        let fitted = calibrate(
            &judged,
            CalibrationOptions {
                pool: options.pool,
                corrected: options.corrected,
                label_free: false,
            },
        );
        // Heads can be learned even if no direct question fits the context.
        let (profile, mut choices, warnings) = match fitted {
            Ok(fitted) => (fitted.profile, fitted.choices, fitted.warnings),
            Err(_) => (Profile::new(model, run), Default::default(), Vec::new()),
        };
        let mut plans = Vec::new();
        for topic in topics {
            let question = &study.cases[topic.cases[0]].asked.question;
            let choice = topic.scope.and_then(|scope| choices.remove(&scope.fingerprint(question)));
            plans.push(Plan::new(topic, choice, options.corrected, study, cache)?);
        }
        if plans.iter().all(|plan| plan.direct.is_empty() && plan.lesson.is_none()) {
            return Err(io::Error::other(
                "no labelled row was answered, so there is nothing to learn",
            ));
        }
        Ok(Self { dataset, profile: profile.learned(), plans, warnings })
    }

    /// The hidden states that the chosen heads read, of the rows that have not been read.
    pub fn feature_request(&self) -> FeatureRequest {
        let mut needs = FeatureRequest {
            dataset: self.dataset.clone(),
            features: Some(Default::default()),
            ..FeatureRequest::default()
        };
        for Plan { topic, lesson, .. } in &self.plans {
            let Some(lesson) = lesson else { continue };
            needs.cases.extend(&topic.cases[topic.direct.max(topic.sample().len())..]);
            needs.features.iter_mut().for_each(|all| all.extend(&lesson.recipe.features));
        }
        needs
    }

    pub fn fit(self, cache: &dyn FeatureStore) -> io::Result<(Profile, TrainingReport)> {
        let Self { dataset, mut profile, plans, warnings } = self;
        let study = &*dataset;
        let mut questions = Vec::new();
        for plan in &plans {
            let Plan { topic, lesson, .. } = plan;
            let learned = lesson.as_ref().map(|it| it.finish(study, topic, cache)).transpose()?;
            if let Some((scope, Learned { head, .. })) = topic.scope.zip(learned.as_ref()) {
                let question = &study.cases[topic.cases[0]].asked.question;
                profile
                    .insert_head(scope, question, head.clone())
                    .map_err(io::Error::other::<Error>)?;
            }
            questions.push(plan.account(learned, study, &profile, cache)?);
        }
        Ok((profile, TrainingReport { questions, warnings, test: None }))
    }
}
