//! A head's last step: a logistic regression that combines its scores with the zero-shot answer's.

use itertools::Itertools;
use jet_core::profile::Stacking;
use jet_core::scoring::first_mode;
use ndarray::{Array1, Array2, Axis};

use super::training_set::{Term, TrainingSet};
use crate::logistic::Prior::{LogNormal, Normal};
use crate::prediction::{Prediction, mean, recall};
use crate::target::Target;

/// No labelled row has an option without examples, so they can only show where it should not win.
/// It may take this share of them.
const SHARE_FOR_THE_UNSEEN: f64 = 0.03;
/// In log-odds: how far below the line a tag with no example stays in every labelled row.
const MARGIN_FOR_THE_UNSEEN: f64 = 0.1;
/// By what share the zero-shot answer's balanced accuracy must exceed a guess's to count as skill.
const SKILL_BEYOND_A_GUESS: f64 = 0.1;

/// A head's scores become `scale × scores + biases`, and then take the zero-shot answer's part.
pub(super) struct Stack {
    pub scale: f64,
    pub biases: Array1<f64>,
    pub zero_shot: Option<Stacking>,
    /// For the rows that it was fitted on, by cross-validation.
    pub predictions: Vec<Prediction>,
}

impl Stack {
    pub fn head_alone(scores: &Array2<f64>, rows: &TrainingSet) -> Self {
        let terms = [(scores.clone(), LogNormal(0.0, 0.5))];
        let (scale, biases) = (rows.fit(&terms)[0], Array1::zeros(rows.classes.len()));
        let predictions = rows.predictions(rows.cross_val_scores(&terms));
        Self { scale, biases, zero_shot: None, predictions }
    }
}

/// The labelled rows that have a zero-shot answer.
pub(super) struct ZeroShot<'a> {
    pub rows: TrainingSet<'a>,
    /// Their places among all the labelled rows.
    pub places: Vec<usize>,
    /// What one costs, in tokens times layers.
    pub cost: f64,
    by_key: Array2<f64>,
    by_class: Array2<f64>,
}

impl<'a> ZeroShot<'a> {
    pub fn new(labelled: &TrainingSet<'a>) -> Self {
        let asked = labelled.with(labelled.task.labelled_zero_shot());
        let answer = |place: usize| {
            let observation = asked.store.get(&asked.cases[place].key())?;
            Some((place, (observation.zero_shot.as_ref()?, observation.layers)))
        };
        let (places, answers): (Vec<_>, Vec<_>) = (0..asked.len()).filter_map(answer).unzip();
        let shape = (places.len(), asked.asked.keys.len());
        let by_key = Array2::from_shape_fn(shape, |(row, key)| answers[row].0.scores[key]);
        let cost = mean(answers.iter().map(|(answer, layers)| (answer.tokens * layers) as f64));
        let by_class = by_key.select(Axis(1), &asked.classes);
        Self { rows: asked.select(&places), places, cost, by_key, by_class }
    }

    /// Whether it is clearly better than a guess. For tags it is taken to be.
    pub fn has_skill(&self) -> bool {
        let predictions = self.rows.predictions(self.by_key.outer_iter().map(|it| it.to_vec()));
        let guess = (1.0 + SKILL_BEYOND_A_GUESS) / self.by_key.ncols() as f64;
        self.rows.asked.target == Target::Multilabel
            || recall(&predictions).balanced_accuracy(1.0).value > guess
    }

    /// Its predictions among the classes, at a temperature that is cross-validated.
    pub fn sharpened(&self) -> Vec<Prediction> {
        self.rows.predictions(self.rows.cross_val_scores(&[self.term().0]))
    }

    /// `head` has the scores of all the labelled rows. Unless it is `for_all_keys`, the zero-shot answer
    /// serves only the keys with no example, which only tags allow.
    pub fn stack(&self, head: &Array2<f64>, for_all_keys: bool) -> Stack {
        let head = head.select(Axis(0), &self.places);
        match self.rows.asked.target {
            Target::Multiclass => self.multiclass(head),
            Target::Multilabel => self.multilabel(head, for_all_keys),
        }
    }

    fn multiclass(&self, head: Array2<f64>) -> Stack {
        let (rows, (plain, plain_spread)) = (&self.rows, self.term());
        let (centres, spread) = rows.centres_and_spread(&self.by_class);
        // Shrunk towards each other, as far as noise explains their differences.
        let kept = (1.0 - spread * spread / rows.len() as f64 / centres.var(0.0)).max(0.0);
        let centres = (&centres - centres.sum() / centres.len() as f64) * kept;
        // The model's liking for some answers may be a bias, or they may be that common. So the priors
        // leave most of it in, and more labels can take it out.
        let centred = ((&self.by_class - &centres) / spread, LogNormal(-1.4, 1.0));
        let terms = [(head, LogNormal(-0.7, 0.7)), centred, plain];
        let (weights, held_out) = (rows.fit(&terms), rows.cross_val_scores(&terms));
        let sharpness = rows.fit(&terms[2..])[0] / plain_spread;

        let mut part =
            Stacking { weight: 0.0, unseen: rows.task.unseen(), sharpness, handicap: 0.0 };
        let lead_of_unseen = |scores: Vec<f64>| {
            let seen = rows.classes.iter().map(|&key| scores[key]).fold(f64::MIN, f64::max);
            scores[first_mode(&scores)] - seen
        };
        let leads = self.with_unseen(&held_out, &part).into_iter().map(lead_of_unseen);
        let leads = leads.sorted_by(|a, b| b.total_cmp(a)).collect_vec();
        // A hair more, so that the row which sets the line is not left in a tie.
        part.handicap = leads[(rows.len() as f64 * SHARE_FOR_THE_UNSEEN).round() as usize] * 1.001;
        let predictions = rows.predictions(self.with_unseen(&held_out, &part));
        part.weight = weights[1] / spread + weights[2] / plain_spread;
        let biases = -weights[1] / spread * centres;
        Stack { scale: weights[0], biases, zero_shot: Some(part), predictions }
    }

    fn multilabel(&self, head: Array2<f64>, for_all_keys: bool) -> Stack {
        let (rows, (plain, plain_spread)) = (&self.rows, self.term());
        let (centres, spread) = rows.centres_and_spread(&self.by_class);
        let constant = (Array2::ones(head.dim()), Normal(0.0, 2.0));
        let centred = ((&self.by_class - &centres) / spread, LogNormal(-0.7, 1.0));
        let terms = [(head, LogNormal(0.0, 0.5)), centred, constant.clone()];
        let terms = if for_all_keys { &terms[..] } else { &terms[..1] };
        let (mut weights, alone) = (rows.fit(terms), rows.fit(&[plain, constant]));
        weights.resize(3, 0.0);

        let (sharpness, unseen) = (alone[0] / plain_spread, rows.task.unseen());
        // The labels do say of a tag with no example that none of these rows has it.
        let highest =
            self.by_key.select(Axis(1), &unseen).fold(f64::MIN, |top, it| top.max(sharpness * it));
        let handicap = (-alone[1]).max(highest + MARGIN_FOR_THE_UNSEEN);
        let mut part = Stacking { weight: 0.0, unseen, sharpness, handicap };
        let predictions = rows.predictions(self.with_unseen(&rows.cross_val_scores(terms), &part));
        part.weight = weights[1] / spread;
        let biases = weights[2] - part.weight * centres;
        Stack { scale: weights[0], biases, zero_shot: Some(part), predictions }
    }

    /// The classes' scores over their spread, and that spread.
    fn term(&self) -> (Term, f64) {
        let spread = self.rows.spread(&self.by_class);
        ((&self.by_class / spread, LogNormal(0.0, 1.0)), spread)
    }

    /// Fills in the scores of the keys with no example.
    fn with_unseen(&self, scores: &[Vec<f64>], part: &Stacking) -> Vec<Vec<f64>> {
        let mut all = scores.to_vec();
        for (scores, zero_shot) in all.iter_mut().zip(self.by_key.outer_iter()) {
            self.rows.asked.target.stack(part, scores, &zero_shot.to_vec());
        }
        all
    }
}
