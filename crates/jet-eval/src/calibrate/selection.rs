//! Chooses by cross-validation how much of an adjustment the labels support.

use jet_core::QuestionKind;
use rand::SeedableRng;
use rand::seq::SliceRandom;
use rand_chacha::ChaCha8Rng;

use super::logistic::{Adjustment, Recipe, Row, prior_offsets};
use super::mistakes::are_only_mistakes;
use crate::folds::{self, MIN_ROWS};
use crate::held_out::{Gain, Mark, mean_loss};
use crate::recall::Recall;

const FOLDS: usize = 5;
const SEED: u64 = 1;
const PRIOR_SHARES: [f64; 3] = [0.0, 0.5, 1.0];
const STIFFNESSES: [Option<f64>; 4] = [None, Some(10.0), Some(2.0), Some(0.3)];

/// What is known of the rows beside their scores and labels.
#[derive(Debug, Clone, Copy)]
pub(crate) struct Terms {
    /// Whether the rows have the same candidates, without which there are no offsets.
    pub shared_keys: bool,
    pub kind: QuestionKind,
    pub usual_temperature: f64,
    /// Whether priors are to be removed, and no label read.
    pub is_label_free: bool,
    pub are_corrections: bool,
}

/// An adjustment and the evidence for it.
#[derive(Debug)]
pub(crate) struct Choice {
    pub adjustment: Adjustment,
    pub basis: Basis,
}

#[derive(Debug)]
pub(crate) enum Basis {
    LabelFree,
    TooFewLabels,
    OnlyMistakes,
    /// The labelled rows in their order: unadjusted, and under fits that had not seen them.
    HeldOut {
        before: Vec<Mark>,
        after: Vec<Mark>,
    },
}

impl Choice {
    /// What the profile does, in a few words.
    pub fn kept(&self) -> &'static str {
        let has_offsets = !self.adjustment.offsets.is_empty();
        match self.basis {
            Basis::TooFewLabels => "nothing: too few labels",
            Basis::OnlyMistakes => "nothing: only mistakes",
            Basis::LabelFree if has_offsets => "prior removed",
            Basis::HeldOut { .. } if has_offsets => "temperature, offsets",
            Basis::HeldOut { .. } if self.adjustment == Adjustment::NONE => "nothing: no gain",
            _ => "temperature",
        }
    }
}

pub(crate) fn choose(rows: &[Row], terms: Terms) -> Choice {
    let Terms { shared_keys, usual_temperature, .. } = terms;
    let all: Vec<_> = rows.iter().collect();
    let unchanged = |basis| Choice { adjustment: Adjustment::NONE, basis };
    if terms.is_label_free {
        let offsets = if shared_keys { prior_offsets(&all) } else { Vec::new() };
        let adjustment = Adjustment { temperature: usual_temperature, offsets };
        return Choice { adjustment, basis: Basis::LabelFree };
    }
    if rows.iter().filter(|row| row.label.is_some()).count() < MIN_ROWS {
        return unchanged(Basis::TooFewLabels);
    }
    if are_only_mistakes(rows, terms.kind, terms.are_corrections) {
        return unchanged(Basis::OnlyMistakes);
    }
    let groups =
        folds::or_apart(rows.iter().filter_map(|row| row.label.map(|_| row.group)).collect());
    let trial = |recipe: Option<Recipe>| {
        let marks = held_out(rows, &groups, |training| {
            recipe.map_or(Adjustment::NONE, |recipe| recipe.fit(training, usual_temperature))
        });
        Trial { recipe, marks }
    };
    let unadjusted = trial(None);
    let before = unadjusted.marks.clone();
    let sharpened = trial(Some(Recipe::TEMPERATURE_ONLY));
    let with_offsets = offset_recipes().filter(|_| shared_keys).map(|recipe| trial(Some(recipe)));
    let best = with_offsets.reduce(Trial::or_if_lower);
    // A temperature changes no answer, and what it saves lies in a few confident mistakes, which a
    // small sample may lack. So it is the default.
    let kept = best
        .filter(|best| {
            [&unadjusted, &sharpened].iter().all(|it| best.earns_its_offsets(it, &groups))
        })
        .unwrap_or_else(|| sharpened.or_if_clearly_lower(unadjusted));
    Choice {
        adjustment: kept.recipe.map_or(Adjustment::NONE, |kept| kept.fit(&all, usual_temperature)),
        basis: Basis::HeldOut { before, after: kept.marks },
    }
}

fn offset_recipes() -> impl Iterator<Item = Recipe> {
    PRIOR_SHARES
        .into_iter()
        .flat_map(|prior_share| STIFFNESSES.map(|stiffness| Recipe { prior_share, stiffness }))
        .filter(|recipe| recipe.prior_share > 0.0 || recipe.stiffness.is_some())
}

/// Each labelled row under a fit that has seen neither it nor its group.
fn held_out(rows: &[Row], groups: &[usize], fit: impl Fn(&[&Row]) -> Adjustment) -> Vec<Mark> {
    let (labelled, unlabelled): (Vec<_>, Vec<_>) = rows.iter().partition(|row| row.label.is_some());
    let mut folds: Vec<_> = (0..folds::members(groups).len()).map(|place| place % FOLDS).collect();
    folds.shuffle(&mut ChaCha8Rng::seed_from_u64(SEED));
    let folds = folds::deal(groups, folds.into_iter());
    let dealt = || labelled.iter().copied().zip(folds.iter().copied());
    let without = |held| {
        let training = dealt().filter(|&(_, fold)| fold != held).map(|(row, _)| row);
        fit(&training.chain(unlabelled.iter().copied()).collect::<Vec<_>>())
    };
    let fits: Vec<_> = (0..FOLDS).map(without).collect();
    let mark =
        |(row, fold): (&Row, usize)| Some(Mark::of(&fits[fold].apply(&row.scores), row.label?));
    dealt().filter_map(mark).collect()
}

struct Trial {
    /// `None` leaves the scores alone.
    recipe: Option<Recipe>,
    marks: Vec<Mark>,
}

impl Trial {
    fn or_if_lower(self, other: Self) -> Self {
        if mean_loss(&other.marks) < mean_loss(&self.marks) { other } else { self }
    }

    fn or_if_clearly_lower(self, other: Self) -> Self {
        if Gain::of(&other.marks, &self.marks, Mark::loss).less(1.0) > 0.0 { other } else { self }
    }

    /// The best of many recipes looks a little better by luck, and offsets can change answers, which
    /// a temperature cannot. So they must win by more than noise, and lose no answers.
    fn earns_its_offsets(&self, other: &Self, groups: &[usize]) -> bool {
        // Few rows understate their own noise, and so do copies.
        let copies = folds::design_effect(groups);
        let errors = (1.0 + 25.0 * copies / self.marks.len() as f64) * copies.sqrt();
        Gain::of(&self.marks, &other.marks, Mark::loss).less(errors) > 0.0
            && Recall::merit(&self.marks) >= Recall::merit(&other.marks)
    }
}
