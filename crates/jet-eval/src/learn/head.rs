//! One task's head: first chosen on a sample, and then fitted on all the labels.

use std::io;

use jet_core::profile::{Head, Scope};
use ndarray::Array2;

use super::FeatureStore;
use super::comparison::{Comparison, Method};
use super::plan::Task;
use super::readout::Readout;
use super::regression::Regression;
use super::search::{Hyperparameters, search};
use super::stacking::{Stack, ZeroShot};
use super::training_set::TrainingSet;
use crate::case::Case;
use crate::groups::{MIN_ROWS, design_effect};
use crate::prediction::Prediction;
use crate::target::Target;

pub(super) struct ChosenHead {
    pub hyperparameters: Hyperparameters,
    /// The method, and how many times less work it is than the zero-shot answer. None if there were too
    /// few zero-shot answers to compare with, so that the head stands alone.
    pub winner: Option<(Method, f64)>,
    /// The sample's, by nested cross-validation.
    scores: Array2<f64>,
}

pub(super) struct FittedHead<'a> {
    pub head: Head,
    /// Of the labelled rows that its last step was fitted on.
    pub predictions: Vec<Prediction>,
    /// Every labelled case, under a head alone that had not seen its label.
    pub held_out: Vec<(&'a Case, Prediction)>,
    /// The keys with no example.
    pub unseen: Vec<usize>,
}

impl ChosenHead {
    /// None if a head does no better than the `calibrated` zero-shot answers.
    pub fn new(
        task: &Task,
        calibrated: &[Prediction],
        store: &dyn FeatureStore,
    ) -> io::Result<Option<Self>> {
        if task.sample().is_empty() {
            return Ok(None);
        }
        let sample = TrainingSet::new(task, store).with(task.sample());
        let is_multilabel = sample.asked.target == Target::Multilabel;
        if sample.classes.len() + usize::from(is_multilabel) < 2 || sample.len() < MIN_ROWS {
            return Ok(None);
        }
        let Some((hyperparameters, scores)) = search(task, &sample)? else { return Ok(None) };
        if calibrated.len() < MIN_ROWS {
            return Ok(Some(Self { hyperparameters, winner: None, scores }));
        }
        let zero_shot = ZeroShot::new(task, &sample);
        let unseen = 1.0 - sample.classes.len() as f64 / sample.asked.keys.len() as f64;
        let alone = if unseen == 0.0 {
            let all = Stack::head_alone(&scores, &sample).predictions;
            Some(zero_shot.places.iter().map(|&row| all[row].clone()).collect())
        } else {
            is_multilabel.then(|| zero_shot.stack(&scores, false).predictions)
        };
        let speed_up = zero_shot.cost / (hyperparameters.cost + unseen * zero_shot.cost);
        let comparison = Comparison {
            baselines: [calibrated.to_vec(), zero_shot.sharpened()],
            stacked: zero_shot.stack(&scores, true).predictions,
            alone,
            speed_up,
            design_effect: design_effect(&zero_shot.rows.groups()),
            zero_shot_has_skill: zero_shot.has_skill(),
        };
        let winner =
            comparison.winner().map(|it| (it, if it == Method::Stacked { 1.0 } else { speed_up }));
        Ok(winner.map(|_| Self { hyperparameters, winner, scores }))
    }

    pub fn fit<'a>(
        &self,
        task: &'a Task,
        store: &'a dyn FeatureStore,
    ) -> io::Result<FittedHead<'a>> {
        let rows = TrainingSet::new(task, store);
        let regression = Regression::fit(&self.hyperparameters, &rows, &task.options)?;
        let (readout, held_out) = Readout::fit(&regression.held_out, &rows);
        // Past the sample's size, the luck of the choice counts for less than the further labels.
        let scores = if rows.len() > self.scores.nrows() { &held_out } else { &self.scores };
        let unseen = rows.unseen();
        let stack = match self.winner {
            Some((Method::Stacked, _)) => ZeroShot::new(task, &rows).stack(scores, true),
            Some(_) if !unseen.is_empty() => ZeroShot::new(task, &rows).stack(scores, false),
            _ => Stack::head_alone(scores, &rows),
        };

        // The three linear steps become one.
        let mixing = &readout.mixing * stack.scale;
        let biases =
            regression.intercepts.dot(&mixing) + &readout.biases * stack.scale + &stack.biases;
        let of_classes = regression.weights.dot(&mixing.mapv(|it| it as f32));
        let mut weights = Array2::zeros((rows.asked.keys.len(), of_classes.nrows()));
        for (&key, column) in rows.classes.iter().zip(of_classes.columns()) {
            weights.row_mut(key).assign(&column);
        }
        let head = Head {
            name: rows.asked.id.clone(),
            pool: Scope::Pool.fingerprint(&rows.asked.question),
            features: self.hyperparameters.features.as_slice().into(),
            stacking: stack.zero_shot,
            biases: rows.by_key(&biases),
            centres: regression.scalings.iter().flat_map(|it| it.centres.clone()).collect(),
            scales: regression.scalings.iter().flat_map(|it| it.scales.clone()).collect(),
            weights: weights.into_iter().collect(),
        };
        let held_out = rows.predictions(held_out.outer_iter().map(|scores| rows.by_key(scores)));
        let held_out = rows.cases.into_iter().zip(held_out).collect();
        Ok(FittedHead { head, predictions: stack.predictions, held_out, unseen })
    }
}
