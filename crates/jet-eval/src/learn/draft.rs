//! Makes the profile: calibrated entries for every topic, and heads where they do better.

use std::io;

use jet_core::profile::Profile;
use jet_core::{Error, Provenance};

use super::account::Account;
use super::cache::Cache;
use super::lesson::Learned;
use super::plan::Plan;
use super::study::{Needs, Study};
use super::syllabus::Syllabus;
use crate::decision::RawScores;
use crate::{FitOptions, Judged, fit};

/// A profile whose heads are chosen, but not yet fitted.
pub struct Draft {
    profile: Profile,
    plans: Vec<Plan>,
    warnings: Vec<String>,
}

impl Draft {
    /// The cache must hold what the syllabus needs, but for rows that failed.
    pub fn choose(
        study: &Study,
        syllabus: Syllabus,
        cache: &Cache,
        model: &str,
        run: &Provenance,
    ) -> io::Result<Self> {
        let Syllabus { topics, options } = syllabus;
        let (model_name, provenance) = (Some(model.to_owned()), Some(run.clone()));
        let mut judged = Judged { model: model_name, provenance, ..Judged::default() };
        for &case in topics.iter().flat_map(|topic| &topic.cases[..topic.direct]) {
            let direct = cache.get(&study.cases[case].key).and_then(|it| it.direct.clone());
            judged.decisions.extend(direct.into_iter().flat_map(|direct| {
                let (scores, tokens_per_candidate) = (direct.scores, direct.tokens_per_candidate);
                study.decisions(case, Vec::new(), Some(RawScores { scores, tokens_per_candidate }))
            }));
        }
        let fitted = fit(
            &judged,
            FitOptions { pool: options.pool, corrected: options.corrected, label_free: false },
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
        Ok(Self { profile: profile.learned(), plans, warnings })
    }

    /// The hidden states that the chosen heads read, of the rows that have not been read.
    pub fn needs(&self) -> Needs {
        let mut needs = Needs { features: Some(Default::default()), ..Needs::default() };
        for Plan { topic, lesson, .. } in &self.plans {
            let Some(lesson) = lesson else { continue };
            needs.cases.extend(&topic.cases[topic.direct.max(topic.sample().len())..]);
            needs.features.iter_mut().for_each(|all| all.extend(&lesson.recipe.features));
        }
        needs
    }

    pub fn finish(self, study: &Study, cache: &Cache) -> io::Result<(Profile, Account)> {
        let Self { mut profile, plans, warnings } = self;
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
        Ok((profile, Account { questions, warnings, test: None }))
    }
}
