//! Makes the profile: calibrated entries for every topic, and heads where they do better.

use std::io;

use jet_core::profile::{Profile, Scope};
use jet_core::scoring::{first_mode, softmax};
use jet_core::{Error, Provenance};

use super::account::{Account, HeadAccount, QuestionAccount, RowAccount};
use super::cache::Cache;
use super::exam;
use super::lesson::{Learned, Lesson};
use super::recipe;
use super::study::{Needs, Study};
use super::syllabus::{Syllabus, Topic};
use crate::decision::RawScores;
use crate::fit::{Basis, Choice, MIN_ROWS, too_few_rows};
use crate::held_out::{Mark, accuracy};
use crate::{FitOptions, Judged, fit};

/// A label looks wrong if a fit that has not seen it gives another answer this weight.
const WEIGHT_AGAINST_A_LABEL: f64 = 0.7;
const ROWS_LISTED: usize = 100;

/// A profile whose heads are chosen, but not yet fitted.
pub struct Draft {
    profile: Profile,
    plans: Vec<Plan>,
    warnings: Vec<String>,
}

/// What becomes of one topic.
struct Plan {
    topic: Topic,
    /// What calibrating makes of it.
    choice: Option<Choice>,
    /// The labelled cases with direct answers.
    direct: Vec<usize>,
    lesson: Option<Lesson>,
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
            judged.decisions.extend(direct.map(|direct| {
                let (scores, tokens_per_candidate) = (direct.scores, direct.tokens_per_candidate);
                study.decision(case, Vec::new(), Some(RawScores { scores, tokens_per_candidate }))
            }));
        }
        let fitted = fit(&judged, FitOptions { pool: options.pool, corrected: options.corrected });
        // Heads can be learned even if no direct question fits the context.
        let (profile, mut choices, warnings) = match fitted {
            Ok(fitted) => (fitted.profile, fitted.choices, fitted.warnings),
            Err(_) => (Profile::new(model, run), Default::default(), Vec::new()),
        };
        let mut plans = Vec::new();
        for topic in topics {
            let question = &study.cases[topic.cases[0]].asked.question;
            let choice = topic.scope.and_then(|scope| choices.remove(&scope.fingerprint(question)));
            let mut direct = topic.cases[..topic.direct.min(topic.labels)].to_vec();
            direct.retain(|&case| cache.direct_scores(&study.cases[case].key).is_some());
            let mut plan = Plan { topic, choice, direct, lesson: None };
            let basis = plan.choice.as_ref().map(|choice| &choice.basis);
            if !(options.corrected && matches!(basis, Some(Basis::OnlyMistakes))) {
                let mut calibrated = plan.calibrated(study, cache);
                calibrated.truncate(if calibrated.len() < MIN_ROWS { 0 } else { usize::MAX });
                plan.lesson = Lesson::choose(study, &plan.topic, &calibrated, cache)?;
            }
            plans.push(plan);
        }
        if plans.iter().all(|plan| plan.direct.is_empty() && plan.lesson.is_none()) {
            return Err(io::Error::other(too_few_rows()));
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

impl Plan {
    /// The marks of the direct answers as they are.
    fn unadjusted(&self, study: &Study, cache: &Cache) -> Vec<Mark> {
        let cases = self.direct.iter().map(|&case| &study.cases[case]);
        cases.filter_map(|it| Some(Mark::of(cache.direct_scores(&it.key)?, it.label?))).collect()
    }

    fn calibrated(&self, study: &Study, cache: &Cache) -> Vec<Mark> {
        match self.choice.as_ref().map(|choice| &choice.basis) {
            Some(Basis::HeldOut { after, .. }) => after.clone(),
            _ => self.unadjusted(study, cache),
        }
    }

    fn account(
        &self,
        learned: Option<Learned>,
        study: &Study,
        profile: &Profile,
        cache: &Cache,
    ) -> io::Result<QuestionAccount> {
        let (topic, asked) = (&self.topic, &study.cases[self.topic.cases[0]].asked);
        let head =
            self.lesson.as_ref().zip(learned.as_ref()).map(|(lesson, learned)| HeadAccount {
                layer: recipe::depth(&lesson.recipe.features),
                layers: cache
                    .get(&study.cases[learned.held_out[0].0].key)
                    .map_or(0, |it| it.layers),
                features: lesson.recipe.features.clone(),
                penalty: lesson.recipe.penalty,
                asks_directly: learned.head.asks_directly(),
                unseen: lesson
                    .classes
                    .unseen()
                    .into_iter()
                    .map(|it| asked.keys[it].clone())
                    .collect(),
            });
        let (marks, mut doubted) = learned.map_or_else(
            || {
                let marks = self.calibrated(study, cache);
                (marks.clone(), self.direct.iter().copied().zip(marks).collect())
            },
            |learned| (learned.marks, learned.held_out),
        );
        let basis = self.choice.as_ref().map(|choice| &choice.basis);
        let is_calibrated = head.is_some() || matches!(basis, Some(Basis::HeldOut { .. }));
        doubted
            .retain(|(_, it)| is_calibrated && !it.is_right && it.weight >= WEIGHT_AGAINST_A_LABEL);
        doubted.sort_by(|(_, a), (_, b)| b.loss.total_cmp(&a.loss));
        let row =
            |(case, mark): (usize, Mark)| RowAccount::of(study, case, mark.answer, mark.weight);
        Ok(QuestionAccount {
            id: match topic.scope {
                None => format!("any other {}", asked.question.kind()),
                Some(_) => asked.id.clone(),
            },
            pooled: topic.scope == Some(Scope::Pool),
            is_rare: topic.scope.is_none(),
            labels: topic.labels,
            unlabelled_left_out: topic.unlabelled_left_out,
            calibration: head
                .is_none()
                .then(|| self.choice.as_ref().map_or("temperature", Choice::kept)),
            head,
            direct_rows: self.direct.len(),
            accuracy_without: accuracy(&self.unadjusted(study, cache)),
            accuracy_with: accuracy(&marks),
            speed_up: self.lesson.as_ref().map_or(Some(1.0), |lesson| lesson.speed_up),
            doubtful_labels: doubted.into_iter().take(ROWS_LISTED).map(row).collect(),
            label_next: self.closest_calls(study, profile, cache)?,
        })
    }

    /// The unlabelled rows whose two likeliest answers are nearest in weight.
    fn closest_calls(
        &self,
        study: &Study,
        profile: &Profile,
        cache: &Cache,
    ) -> io::Result<Vec<RowAccount>> {
        let mut calls = Vec::new();
        for &case in &self.topic.cases[self.topic.labels..] {
            let Some(scores) = exam::scores(&study.cases[case], profile, cache)? else { continue };
            let mut weights = softmax(&scores);
            let answer = first_mode(&weights);
            let weight = std::mem::take(&mut weights[answer]);
            calls.push((weight - weights[first_mode(&weights)], case, answer, weight));
        }
        calls.sort_by(|a, b| a.0.total_cmp(&b.0));
        let row = |(_, case, answer, weight)| RowAccount::of(study, case, answer, weight);
        Ok(calls.into_iter().take(ROWS_LISTED).map(row).collect())
    }
}
