//! Whether one task gets a head. That is chosen on a sample, and then fitted on all the labels.

use std::io;
use std::iter::zip;

use jet_core::profile::{Head, Scope};
use ndarray::Array2;

use super::comparison::{Winner, compare};

use super::FeatureStore;
use super::plan::Task;
use super::readout::Readout;
use super::regression::Regression;
use super::search::{Hyperparameters, search};
use super::stacking::{Stack, ZeroShot};
use super::training_set::TrainingSet;
use crate::calibrate::{Basis, Choice};
use crate::case::Case;
use crate::groups::MIN_ROWS;
use crate::prediction::Prediction;
use crate::target::Target;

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

pub(super) struct ChosenHead {
    pub hyperparameters: Hyperparameters,
    /// None if there were too few zero-shot answers to compare with, so that the head stands alone.
    pub winner: Option<Winner>,
    /// The sample's, by nested cross-validation.
    scores: Array2<f64>,
}

/// How a head, or else a calibration, did on rows that it had not seen.
pub(super) struct HeldOut {
    /// What its accuracy is estimated from.
    pub predictions: Vec<Prediction>,
    /// Where wrong labels are sought. For a head, these are all the labelled cases, without stacking.
    pub cases: Vec<(Case, Prediction)>,
}

impl Selected {
    pub fn new(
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

impl ChosenHead {
    /// None if a head does no better than the `calibrated` zero-shot answers.
    pub fn new(rows: &TrainingSet, calibrated: &[Prediction]) -> io::Result<Option<Self>> {
        let sample = rows.with(rows.task.sample());
        let fewest_classes = if rows.asked.target == Target::Multilabel { 1 } else { 2 };
        if sample.classes.len() < fewest_classes || sample.len() < MIN_ROWS {
            return Ok(None);
        }
        let Some((hyperparameters, scores)) = search(&sample)? else { return Ok(None) };
        if calibrated.len() < MIN_ROWS {
            return Ok(Some(Self { hyperparameters, winner: None, scores }));
        }
        let winner = compare(&sample, &scores, hyperparameters.cost, calibrated);
        Ok(winner.is_some().then_some(Self { hyperparameters, winner, scores }))
    }

    pub fn fit(&self, rows: &TrainingSet) -> io::Result<(Head, HeldOut)> {
        let Hyperparameters { features, penalty, .. } = &self.hyperparameters;
        let regression = Regression::fit(rows, features, *penalty)?;
        let (readout, held_out) = Readout::fit(&regression.held_out, rows);
        // Past the sample's size, the luck of the choice counts for less than the further labels.
        let scores = if rows.len() > self.scores.nrows() { &held_out } else { &self.scores };

        let stack = match self.winner {
            Some(Winner { is_stacked: true, .. }) => ZeroShot::new(rows).stack(scores, true),
            Some(_) if !rows.task.unseen().is_empty() => ZeroShot::new(rows).stack(scores, false),
            _ => Stack::head_alone(scores, rows),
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
            features: features.as_slice().into(),
            stacking: stack.zero_shot,
            biases: rows.by_key(&biases),
            centres: regression.scalings.iter().flat_map(|it| it.centres.clone()).collect(),
            scales: regression.scalings.iter().flat_map(|it| it.scales.clone()).collect(),
            weights: weights.into_iter().collect(),
        };
        let held_out = rows.predictions(held_out.outer_iter().map(|scores| rows.by_key(scores)));
        let cases = rows.cases.iter().copied().cloned().zip(held_out).collect();
        Ok((head, HeldOut { predictions: stack.predictions, cases }))
    }
}
