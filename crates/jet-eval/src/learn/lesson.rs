//! One topic's head, from choosing its recipe to its numbers.

use std::io;

use jet_core::profile::{Head, Scope};
use ndarray::Array2;

use super::blend;
use super::cache::Cache;
use super::evidence::{Classes, Evidence};
use super::leaning::{Direct, Mix};
use super::readout::Readout;
use super::recipe::{Recipe, Search};
use super::study::Study;
use super::syllabus::Topic;
use super::training::Regression;
use super::verdict::{Contest, Verdict};
use crate::fit::MIN_ROWS;
use crate::held_out::{Mark, mean};

/// A head that has been chosen, and not yet fitted on all the labels.
pub(super) struct Lesson {
    pub recipe: Recipe,
    pub classes: Classes,
    /// How many times less work it is than the direct answer, where that is known.
    pub speed_up: Option<f64>,
    /// Present if it leans.
    direct: Option<Direct>,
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
        study: &Study,
        topic: &Topic,
        calibrated: &[Mark],
        cache: &Cache,
    ) -> io::Result<Option<Self>> {
        if topic.sample().is_empty() {
            return Ok(None);
        }
        let classes = Classes::of(study, &topic.cases[..topic.labels]);
        let [sample, options] =
            [topic.sample(), &topic.options].map(|it| Evidence::of(study, it, &classes, cache));
        if classes.len() < 2 || sample.len() < MIN_ROWS {
            return Ok(None);
        }
        let search = Search::new(&sample, &options, &classes, cache);
        let Some((recipe, scores)) = search.choose(topic.scope == Some(Scope::Pool))? else {
            return Ok(None);
        };
        let mut lesson = Self { recipe, classes, speed_up: None, direct: None, scores };
        if calibrated.len() < MIN_ROWS {
            return Ok(Some(lesson));
        }
        let (direct, work) = direct(topic, &sample, &lesson.classes, cache);
        let (Self { classes, scores, .. }, labels) = (&lesson, &sample.labels);
        let alone = Mix::alone(scores, labels, classes).marks;
        let alone: Vec<_> = direct.rows.iter().map(|&row| alone[row]).collect();
        let speed_up = work / lesson.recipe.work;
        let contest = Contest {
            rivals: [calibrated, &direct.sharpened_marks(labels, classes)],
            leaning: &Mix::leaning(scores, labels, &direct, classes).marks,
            alone: (classes.len() == classes.keys).then_some(&alone),
            speed_up,
            direct_has_skill: direct.has_skill(labels, classes),
        };
        (lesson.speed_up, lesson.direct) = match contest.verdict() {
            Verdict::Calibrate => return Ok(None),
            Verdict::Lean => (Some(1.0), Some(direct)),
            Verdict::StandAlone => (Some(speed_up), None),
        };
        Ok(Some(lesson))
    }

    pub fn finish(&self, study: &Study, topic: &Topic, cache: &Cache) -> io::Result<Learned> {
        let Self { recipe, classes, .. } = self;
        let [labelled, options] = [&topic.cases[..topic.labels], &topic.options]
            .map(|cases| Evidence::of(study, cases, classes, cache));
        let regression = Regression::fit(recipe, &labelled, &options, classes, cache)?;
        let (readout, held_out) = Readout::fit(&regression.held_out, &labelled.labels, classes);
        // Past the sample's size, the luck of the choice counts for less than the further labels.
        let scores = if labelled.len() > self.scores.nrows() { &held_out } else { &self.scores };
        let mix = match &self.direct {
            Some(direct) => Mix::leaning(scores, &labelled.labels, direct, classes),
            None => Mix::alone(scores, &labelled.labels, classes),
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
        let marks = blend::marks(&held_out, &labelled.labels).into_iter().map(of_keys);
        Ok(Learned {
            head,
            marks: mix.marks,
            held_out: labelled.cases.into_iter().zip(marks).collect(),
        })
    }
}

/// The direct answers in the sample, and a row's passes of a token through a layer for one.
fn direct(topic: &Topic, sample: &Evidence, classes: &Classes, cache: &Cache) -> (Direct, f64) {
    let asked = |row: &usize| topic.cases[..topic.direct].contains(&sample.cases[*row]);
    let answer = |row: usize| {
        let observation = cache.get(&sample.keys[row])?;
        Some((row, observation.direct.as_ref()?, observation.layers))
    };
    let answers: Vec<_> = (0..sample.len()).filter(asked).filter_map(answer).collect();
    let score = |(row, key): (usize, usize)| answers[row].1.scores[key];
    let direct = Direct {
        rows: answers.iter().map(|(row, ..)| *row).collect(),
        scores: Array2::from_shape_fn((answers.len(), classes.keys), score),
    };
    (direct, mean(answers.iter().map(|(_, answer, layers)| (answer.tokens * layers) as f64)))
}
