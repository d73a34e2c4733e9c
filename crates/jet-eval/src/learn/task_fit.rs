//! One topic's calibration or head, and the account of it.

use std::io;

use jet_core::QuestionKind;
use jet_core::profile::{Profile, Scope};
use jet_core::scoring::{first_mode, logistic, softmax};

use super::dataset::Dataset;
use super::lesson::{Learned, Lesson};
use super::plan::Task;
use super::report::{HeadAccount, QuestionAccount, RowAccount};
use super::store::FeatureStore;
use super::{predict, recipe};
use crate::calibrate::{Basis, Choice};
use crate::folds;
use crate::held_out::{Mark, accuracy, micro_f1};
use crate::label::Label;
use crate::recall::Recall;

/// A label looks wrong if a fit that has not seen it gives another answer this weight.
const WEIGHT_AGAINST_A_LABEL: f64 = 0.7;
const ROWS_LISTED: usize = 100;

/// What becomes of one topic.
pub(super) struct Plan {
    pub topic: Task,
    /// What calibrating makes of it.
    choice: Option<Choice>,
    /// Whether corrections were kept without the rows that were right. They get no head.
    has_only_mistakes: bool,
    /// The labelled cases with direct answers.
    pub direct: Vec<usize>,
    pub lesson: Option<Lesson>,
}

impl Plan {
    pub fn new(
        topic: Task,
        choice: Option<Choice>,
        corrected: bool,
        study: &Dataset,
        cache: &dyn FeatureStore,
    ) -> io::Result<Self> {
        let mut direct = topic.cases[..topic.direct.min(topic.labels)].to_vec();
        direct.retain(|&case| cache.zero_shot_scores(&study.cases[case].key).is_some());
        let has_only_mistakes =
            corrected && matches!(choice, Some(Choice { basis: Basis::OnlyMistakes, .. }));
        let mut plan = Self { topic, choice, has_only_mistakes, direct, lesson: None };
        if !has_only_mistakes {
            let calibrated = plan.calibrated(study, cache);
            plan.lesson = Lesson::choose(study, &plan.topic, &calibrated, cache)?;
        }
        Ok(plan)
    }

    fn basis(&self) -> Option<&Basis> {
        self.choice.as_ref().map(|choice| &choice.basis)
    }

    /// The marks of the direct answers as they are.
    fn unadjusted(&self, study: &Dataset, cache: &dyn FeatureStore) -> Vec<Mark> {
        let mark = |&case: &usize| {
            let scores = cache.zero_shot_scores(&study.cases[case].key)?;
            Some(match study.label(case)? {
                Label::Position(label) => Mark::of(scores, label),
                Label::Tags(applies) => Mark::of_tags(scores, |tag| applies[tag]),
            })
        };
        self.direct.iter().filter_map(mark).collect()
    }

    fn calibrated(&self, study: &Dataset, cache: &dyn FeatureStore) -> Vec<Mark> {
        match self.basis() {
            Some(Basis::HeldOut { after, .. }) => after.clone(),
            _ => self.unadjusted(study, cache),
        }
    }

    pub fn account(
        &self,
        learned: Option<Learned>,
        study: &Dataset,
        profile: &Profile,
        cache: &dyn FeatureStore,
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
        let is_calibrated = head.is_some() || matches!(self.basis(), Some(Basis::HeldOut { .. }));
        doubted
            .retain(|(_, it)| is_calibrated && !it.is_right && it.weight >= WEIGHT_AGAINST_A_LABEL);
        doubted.sort_by(|(_, a), (_, b)| b.loss.total_cmp(&a.loss));
        let row =
            |(case, mark): (usize, Mark)| RowAccount::of(study, case, mark.answer, mark.weight);
        let unadjusted = self.unadjusted(study, cache);
        // Rows that a fit has all but seen tell nothing of new ones.
        let marks = if topic.few_texts.is_some() { Vec::new() } else { marks };
        let copies = folds::design_effect(&study.groups(&topic.cases[..topic.labels]));
        let [without, with] = [&unadjusted, &marks].map(|marks| Recall::of(marks));
        // Other questions of a type have other keys, and a set of tags is no class.
        let has_classes = topic.scope.is_some() && !asked.are_tags();
        let balanced = |recall: &Recall| recall.balanced_accuracy(copies).filter(|_| has_classes);
        let found = |recall: &Recall| recall.by_key(if has_classes { &asked.keys } else { &[] });
        Ok(QuestionAccount {
            id: match topic.scope {
                None => format!("any other {}", asked.question.kind()),
                Some(_) => asked.id.clone(),
            },
            pooled: topic.scope == Some(Scope::Pool),
            is_rare: topic.scope.is_none(),
            is_scale: asked.question.kind() == QuestionKind::Score,
            has_only_mistakes: self.has_only_mistakes,
            labels: topic.labels,
            unlabelled_left_out: topic.unlabelled_left_out,
            calibration: head
                .is_none()
                .then(|| self.choice.as_ref().map_or("temperature", Choice::kept)),
            head,
            direct_rows: self.direct.len(),
            few_texts: topic.few_texts,
            majority_baseline: with.majority().or(without.majority()),
            accuracy_without: accuracy(&unadjusted, copies),
            accuracy_with: accuracy(&marks, copies),
            balanced_accuracy_without: balanced(&without),
            balanced_accuracy_with: balanced(&with),
            found_without: found(&without),
            found_with: found(&with),
            rare_labels: Recall::note(&with, &without, &asked.keys).filter(|_| has_classes),
            micro_f1_without: micro_f1(&unadjusted),
            micro_f1_with: micro_f1(&marks),
            speed_up: self.lesson.as_ref().map_or(Some(1.0), |lesson| lesson.speed_up),
            doubtful_labels: doubted.into_iter().take(ROWS_LISTED).map(row).collect(),
            label_next: self.closest_calls(study, profile, cache)?,
        })
    }

    /// The unlabelled rows whose two likeliest answers are nearest in weight, as a tag's yes and no
    /// may be.
    fn closest_calls(
        &self,
        study: &Dataset,
        profile: &Profile,
        cache: &dyn FeatureStore,
    ) -> io::Result<Vec<RowAccount>> {
        let mut calls = Vec::new();
        for &case in &self.topic.cases[self.topic.labels..] {
            let Some(scores) = predict::scores(&study.cases[case], profile, cache)? else {
                continue;
            };
            if study.cases[case].asked.are_tags() {
                let tag = first_mode(&scores.iter().map(|it| -it.abs()).collect::<Vec<_>>());
                calls.push((scores[tag].abs(), case, tag, logistic(scores[tag])));
                continue;
            }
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
