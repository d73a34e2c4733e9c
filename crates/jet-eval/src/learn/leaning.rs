//! A head's last step: how far it is trusted, and how far the direct answer is.

use jet_core::profile::Leaning;
use jet_core::scoring::first_mode;
use ndarray::{Array1, Array2, Axis};

use super::blend::{self, Belief, Term};
use super::evidence::Classes;
use crate::held_out::Mark;

/// No labelled row has an option without examples, so they can only show where it should not win.
/// It may take this share of them.
const SHARE_FOR_THE_UNSEEN: f64 = 0.03;

/// The labelled rows that have a direct answer.
pub(super) struct Direct {
    /// Their places among all the labelled rows.
    pub rows: Vec<usize>,
    /// A score for each key.
    pub scores: Array2<f64>,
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
    pub fn alone(scores: &Array2<f64>, labels: &[usize], classes: &Classes) -> Self {
        let terms = [Term(scores.clone(), Belief::OfLog(0.0, 0.3))];
        Self {
            trust: blend::fit(&terms, labels, |_| true)[0],
            biases: Array1::zeros(classes.len()),
            leaning: None,
            marks: blend::marks(&blend::held_out(&terms, labels), labels),
        }
    }

    pub fn leaning(
        scores: &Array2<f64>,
        labels: &[usize],
        direct: &Direct,
        classes: &Classes,
    ) -> Self {
        let labels: Vec<_> = direct.rows.iter().map(|&row| labels[row]).collect();
        let of_classes = direct.scores.select(Axis(1), &classes.candidates);
        // The model's liking for some answers goes, and the labels' shares take its place.
        let (centres, spread) = blend::centres_and_spread(&of_classes);
        let terms = [
            Term(scores.select(Axis(0), &direct.rows), Belief::OfLog(-0.4, 0.7)),
            Term((&of_classes - &centres) / spread, Belief::OfLog(-0.7, 1.0)),
            Term(classes.prior(labels.len()), Belief::Of(0.3, 0.5)),
        ];
        let (weights, held_out) =
            (blend::fit(&terms, &labels, |_| true), blend::held_out(&terms, &labels));

        let plain = [Term(of_classes / spread, Belief::OfLog(0.5, 1.0))];
        let sharpness = blend::fit(&plain, &labels, |_| true)[0] / spread;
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
        let mark =
            |(scores, &label): (Vec<f64>, &usize)| Mark::of(&scores, classes.candidates[label]);
        let marks = leaned(&leaning).into_iter().zip(&labels).map(mark).collect();
        leaning.lean = weights[1] / spread;
        let biases = weights[2] * &classes.log_shares - leaning.lean * centres;
        Self { trust: weights[0], biases, leaning: Some(leaning), marks }
    }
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
