//! A head's last step: how far it is trusted, and how far the direct answer is.

use std::slice;

use jet_core::profile::Leaning;
use jet_core::scoring::first_mode;
use ndarray::{Array1, Array2, Axis};

use super::blend::{self, Belief, Term};
use super::evidence::{Classes, Evidence};
use crate::held_out::{Mark, mean};

/// No labelled row has an option without examples, so they can only show where it should not win.
/// It may take this share of them.
const SHARE_FOR_THE_UNSEEN: f64 = 0.03;

const SKILL_BEYOND_A_GUESS: f64 = 0.1;

/// The labelled rows that have a direct answer.
pub(super) struct Direct {
    /// Their places among all the labelled rows.
    pub rows: Vec<usize>,
    /// The same for those that are copies of each other.
    pub groups: Vec<usize>,
    /// A score for each key.
    pub scores: Array2<f64>,
}

impl Direct {
    /// The scores of the classes over their spread, and that spread.
    pub fn term(&self, classes: &Classes) -> (Term, f64) {
        let scores = self.scores.select(Axis(1), &classes.candidates);
        let spread = blend::spread(&scores, classes);
        (Term(scores / spread, Belief::OfLog(0.0, 1.0)), spread)
    }

    pub fn labels(&self, all: &[usize]) -> Vec<usize> {
        self.rows.iter().map(|&row| all[row]).collect()
    }

    /// Whether its mean recall is clearly above a guess's. That of tags is taken to be.
    pub fn has_skill(&self, labels: &[usize], classes: &Classes) -> bool {
        if classes.are_tags() {
            return true;
        }
        let mut recalls = vec![Vec::new(); classes.len()];
        for (scores, label) in self.scores.outer_iter().zip(self.labels(labels)) {
            recalls[label]
                .push(f64::from(first_mode(&scores.to_vec()) == classes.candidates[label]));
        }
        let recalls =
            recalls.into_iter().filter(|it| !it.is_empty()).map(|it| mean(it.into_iter()));
        mean(recalls) > (1.0 + SKILL_BEYOND_A_GUESS) / classes.keys as f64
    }

    /// Each row under a sharpness that was fitted without it.
    pub fn sharpened_marks(&self, labels: &[usize], classes: &Classes) -> Vec<Mark> {
        let labels = self.labels(labels);
        blend::marks(
            &blend::held_out(&[self.term(classes).0], &labels, &self.groups, classes),
            &labels,
            classes,
        )
    }
}

/// A head's scores become `trust × scores + biases`, and then lean.
pub(super) struct Mix {
    pub trust: f64,
    pub biases: Array1<f64>,
    pub leaning: Option<Leaning>,
    /// For the rows that it was fitted on, each under a mix that had not seen it.
    pub marks: Vec<Mark>,
}

impl Mix {
    pub fn alone(scores: &Array2<f64>, rows: &Evidence, classes: &Classes) -> Self {
        let Evidence { labels, groups, .. } = rows;
        let terms = [Term(scores.clone(), Belief::OfLog(0.0, 0.5))];
        Self {
            trust: blend::fit(&terms, labels, classes, |_| true)[0],
            biases: Array1::zeros(classes.len()),
            leaning: None,
            marks: blend::marks(&blend::held_out(&terms, labels, groups, classes), labels, classes),
        }
    }

    pub fn leaning(
        scores: &Array2<f64>,
        labels: &[usize],
        direct: &Direct,
        classes: &Classes,
    ) -> Self {
        let labels = direct.labels(labels);
        let of_classes = direct.scores.select(Axis(1), &classes.candidates);
        let (centres, spread) = blend::centres_and_spread(&of_classes, classes);
        let centres = believable(centres, spread * spread / labels.len() as f64);
        let (plain, plain_spread) = direct.term(classes);
        let sharpness =
            blend::fit(slice::from_ref(&plain), &labels, classes, |_| true)[0] / plain_spread;
        // The model's liking for some answers may be a bias, or they may be that common. So a few
        // labels leave most of it, and more can take it out.
        let terms = [
            Term(scores.select(Axis(0), &direct.rows), Belief::OfLog(-0.7, 0.7)),
            Term((&of_classes - &centres) / spread, Belief::OfLog(-1.4, 1.0)),
            plain,
        ];
        let (weights, held_out) = (
            blend::fit(&terms, &labels, classes, |_| true),
            blend::held_out(&terms, &labels, &direct.groups, classes),
        );

        let mut leaning = Leaning { lean: 0.0, unseen: classes.unseen(), sharpness, handicap: 0.0 };
        let leaned = |leaning: &Leaning| -> Vec<Vec<f64>> {
            let rows = held_out.outer_iter().zip(direct.scores.outer_iter());
            rows.map(|(scores, direct)| {
                let mut scores = classes.spread_out(scores.iter().copied());
                leaning.apply(&mut scores, &direct.to_vec());
                scores
            })
            .collect()
        };
        leaning.handicap = handicap(&leaned(&leaning), classes);
        let mark = |(scores, &label): (Vec<f64>, &usize)| classes.mark_of_keys(&scores, label);
        let marks = leaned(&leaning).into_iter().zip(&labels).map(mark).collect();
        leaning.lean = weights[1] / spread + weights[2] / plain_spread;
        let biases = -weights[1] / spread * centres;
        Self { trust: weights[0], biases, leaning: Some(leaning), marks }
    }
}

/// Means, drawn towards each other as far as noise of this variance explains their differences.
fn believable(means: Array1<f64>, noise: f64) -> Array1<f64> {
    let (middle, variance) = (means.sum() / means.len() as f64, means.var(0.0));
    (means - middle) * (1.0 - noise / variance).max(0.0)
}

/// The least that keeps the unseen candidates to their share of the rows.
fn handicap(rows: &[Vec<f64>], classes: &Classes) -> f64 {
    let lead = |scores: &Vec<f64>| {
        let seen = classes.candidates.iter().map(|&it| scores[it]).fold(f64::MIN, f64::max);
        scores[first_mode(scores)] - seen
    };
    let mut leads: Vec<_> = rows.iter().map(lead).collect();
    leads.sort_by(|a, b| b.total_cmp(a));
    // A hair more, so that the row which sets the line is not left in a tie.
    leads[(rows.len() as f64 * SHARE_FOR_THE_UNSEEN).round() as usize] * 1.001
}
