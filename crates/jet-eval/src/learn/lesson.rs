//! One topic's head, from choosing its recipe to its numbers.

use std::io;

use jet_core::profile::{Head, Scope};
use ndarray::Array2;

use super::blend;
use super::dataset::Dataset;
use super::evidence::{Classes, Evidence};
use super::leaning::{Direct, Mix};
use super::plan::Task;
use super::readout::Readout;
use super::recipe::{Recipe, Search};
use super::store::FeatureStore;
use super::tag_mix;
use super::training::Regression;
use super::verdict::{Contest, Verdict};
use crate::folds::{self, MIN_ROWS};
use crate::held_out::{Mark, mean};

/// A head that has been chosen, and not yet fitted on all the labels.
pub(super) struct Lesson {
    pub recipe: Recipe,
    pub classes: Classes,
    /// How many times less work it is than the direct answer, where that is known.
    pub speed_up: Option<f64>,
    /// Present if anything is asked directly.
    direct: Option<Direct>,
    /// Whether the classes' scores lean on that. If not, it serves only tags with no example.
    leans: bool,
    /// The sample's, under recipes that were chosen without them.
    scores: Array2<f64>,
}

/// A fitted head.
pub(super) struct Learned {
    pub head: Head,
    /// Of the labelled rows that its last step was fitted on.
    pub marks: Vec<Mark>,
    /// Every labelled case, under a head that had not seen its label and does not lean.
    pub held_out: Vec<(usize, Mark)>,
}

impl Lesson {
    /// `calibrated` marks the labelled cases with direct answers. None if a head does no better.
    pub fn choose(
        study: &Dataset,
        topic: &Task,
        calibrated: &[Mark],
        cache: &dyn FeatureStore,
    ) -> io::Result<Option<Self>> {
        if topic.sample().is_empty() {
            return Ok(None);
        }
        let classes = Classes::of(study, &topic.cases[..topic.labels]);
        let [sample, options] =
            [topic.sample(), &topic.options].map(|it| Evidence::of(study, it, &classes, cache));
        if classes.len() + usize::from(classes.are_tags()) < 2 || sample.len() < MIN_ROWS {
            return Ok(None);
        }
        let search = Search::new(&sample, &options, &classes, cache);
        let Some((recipe, scores)) = search.choose(topic.scope == Some(Scope::Pool))? else {
            return Ok(None);
        };
        let mut lesson =
            Self { recipe, classes, speed_up: None, direct: None, leans: false, scores };
        if calibrated.len() < MIN_ROWS {
            return Ok(Some(lesson));
        }
        let (direct, work) = direct(topic, &sample, &lesson.classes, cache);
        let (Self { classes, scores, .. }, labels) = (&lesson, &sample.labels);
        let unseen = 1.0 - classes.len() as f64 / classes.keys as f64;
        let alone = if unseen == 0.0 {
            let marks = Mix::alone(scores, &sample, classes).marks;
            Some(direct.rows.iter().map(|&row| marks[row]).collect())
        } else {
            classes.are_tags().then(|| with_direct(scores, labels, &direct, classes, false).marks)
        };
        let speed_up = work / (lesson.recipe.work + unseen * work);
        let contest = Contest {
            rivals: [calibrated, &direct.sharpened_marks(labels, classes)],
            leaning: &with_direct(scores, labels, &direct, classes, true).marks,
            alone: alone.as_deref(),
            speed_up,
            design_effect: folds::design_effect(&direct.groups),
            direct_has_skill: direct.has_skill(labels, classes),
        };
        (lesson.speed_up, lesson.direct, lesson.leans) = match contest.verdict() {
            Verdict::Calibrate => return Ok(None),
            Verdict::Lean => (Some(1.0), Some(direct), true),
            Verdict::StandAlone => (Some(speed_up), (unseen > 0.0).then_some(direct), false),
        };
        Ok(Some(lesson))
    }

    pub fn finish(
        &self,
        study: &Dataset,
        topic: &Task,
        cache: &dyn FeatureStore,
    ) -> io::Result<Learned> {
        let Self { recipe, classes, .. } = self;
        let [labelled, options] = [&topic.cases[..topic.labels], &topic.options]
            .map(|cases| Evidence::of(study, cases, classes, cache));
        let regression = Regression::fit(recipe, &labelled, &options, classes, cache)?;
        let (readout, held_out) =
            Readout::fit(&regression.held_out, &labelled.labels, &labelled.groups, classes);
        // Past the sample's size, the luck of the choice counts for less than the further labels.
        let scores = if labelled.len() > self.scores.nrows() { &held_out } else { &self.scores };
        let mix = match &self.direct {
            Some(direct) => with_direct(scores, &labelled.labels, direct, classes, self.leans),
            None => Mix::alone(scores, &labelled, classes),
        };

        let mixing = &readout.mixing * mix.trust;
        let biases = regression.intercepts.dot(&mixing) + &readout.biases * mix.trust + &mix.biases;
        let of_classes = regression.weights.dot(&mixing.mapv(|it| it as f32));
        let mut weights = Array2::zeros((classes.keys, of_classes.nrows()));
        for (&candidate, column) in classes.candidates.iter().zip(of_classes.columns()) {
            weights.row_mut(candidate).assign(&column);
        }
        let asked = &study.cases[topic.cases[0]].asked;
        let head = Head {
            name: asked.id.clone(),
            pool: asked.pool.clone(),
            features: recipe.features.as_slice().into(),
            leaning: mix.leaning,
            biases: classes.spread_out(biases),
            centres: regression.scalings.iter().flat_map(|it| it.centres.clone()).collect(),
            scales: regression.scalings.iter().flat_map(|it| it.scales.clone()).collect(),
            weights: weights.into_iter().collect(),
        };
        let of_keys = |mark: Mark| Mark { answer: classes.candidates[mark.answer], ..mark };
        let marks = blend::marks(&held_out, &labelled.labels, classes).into_iter().map(of_keys);
        Ok(Learned {
            head,
            marks: mix.marks,
            held_out: labelled.cases.into_iter().zip(marks).collect(),
        })
    }
}

/// Only tags can take the direct answer for some of their keys and not lean on it.
fn with_direct(
    scores: &Array2<f64>,
    labels: &[usize],
    direct: &Direct,
    classes: &Classes,
    leans: bool,
) -> Mix {
    match classes.are_tags() {
        true => tag_mix::mix(scores, labels, direct, classes, leans),
        false => Mix::leaning(scores, labels, direct, classes),
    }
}

/// The direct answers in the sample, and a row's passes of a token through a layer for one.
fn direct(
    topic: &Task,
    sample: &Evidence,
    classes: &Classes,
    cache: &dyn FeatureStore,
) -> (Direct, f64) {
    let asked = |row: &usize| topic.cases[..topic.direct].contains(&sample.cases[*row]);
    let answer = |row: usize| {
        let observation = cache.get(&sample.keys[row])?;
        Some((row, observation.direct.as_ref()?, observation.layers))
    };
    let answers: Vec<_> = (0..sample.len()).filter(asked).filter_map(answer).collect();
    let score = |(row, key): (usize, usize)| answers[row].1.scores[key];
    let direct = Direct {
        rows: answers.iter().map(|(row, ..)| *row).collect(),
        groups: answers.iter().map(|(row, ..)| sample.groups[*row]).collect(),
        scores: Array2::from_shape_fn((answers.len(), classes.keys), score),
    };
    (direct, mean(answers.iter().map(|(_, answer, layers)| (answer.tokens * layers) as f64)))
}
