//! A head's last step for tags, each of which is weighed against no other.

use jet_core::profile::Leaning;
use ndarray::{Array1, Array2, Axis};

use super::blend::{self, Belief, Term};
use super::evidence::Classes;
use super::leaning::{Direct, Mix};

/// In log-odds: how far below the line a tag with no example stays in every labelled row.
const MARGIN: f64 = 0.1;

/// Tags with no example get the direct answer. The others lean on it only if `leans`.
pub(super) fn mix(
    scores: &Array2<f64>,
    labels: &[usize],
    direct: &Direct,
    classes: &Classes,
    leans: bool,
) -> Mix {
    let labels = direct.labels(labels);
    let fit = |terms: &[Term]| blend::fit(terms, &labels, classes, |_| true);
    let of_classes = direct.scores.select(Axis(1), &classes.candidates);
    let (centres, spread) = blend::centres_and_spread(&of_classes, classes);
    let constant = || Term(Array2::ones(of_classes.dim()), Belief::Of(0.0, 2.0));
    let (plain, plain_spread) = direct.term(classes);
    let alone = fit(&[plain, constant()]);

    let mut terms = vec![Term(scores.select(Axis(0), &direct.rows), Belief::OfLog(0.0, 0.5))];
    if leans {
        terms.extend([
            Term((&of_classes - &centres) / spread, Belief::OfLog(-0.7, 1.0)),
            constant(),
        ]);
    }
    let weights = fit(&terms);
    let (lean, biases) = match weights[..] {
        [_, lean, bias] => (lean / spread, bias - lean / spread * centres),
        _ => (0.0, Array1::zeros(classes.len())),
    };
    let (sharpness, unseen) = (alone[0] / plain_spread, classes.unseen());
    // The labels do say of such a tag that none of these rows has it.
    let highest =
        direct.scores.select(Axis(1), &unseen).fold(f64::MIN, |top, &it| top.max(sharpness * it));
    let handicap = (-alone[1]).max(highest + MARGIN);
    let of_unseen = Leaning { lean: 0.0, unseen, sharpness, handicap };

    let held_out = blend::held_out(&terms, &labels, &direct.groups, classes);
    let rows = held_out.outer_iter().zip(direct.scores.outer_iter()).zip(&labels);
    let marks = rows.map(|((scores, direct), &label)| {
        let mut scores = classes.spread_out(scores.iter().copied());
        of_unseen.apply_to_tags(&mut scores, &direct.to_vec());
        classes.mark_of_keys(&scores, label)
    });
    let marks = marks.collect();
    Mix { trust: weights[0], biases, leaning: Some(Leaning { lean, ..of_unseen }), marks }
}
