//! Chooses by cross-validation how much of an adjustment the labels support.

use rand::SeedableRng;
use rand::seq::SliceRandom;
use rand_chacha::ChaCha8Rng;

use super::logistic::{Adjustment, Recipe, Row, prior_offsets};

/// The fewest rows that give a prior, and the fewest labels that give a fit.
pub(super) const MIN_ROWS: usize = 10;

const FOLDS: usize = 5;
const SEED: u64 = 1;
const PRIOR_SHARES: [f64; 3] = [0.0, 0.5, 1.0];
const STIFFNESSES: [Option<f64>; 4] = [None, Some(10.0), Some(2.0), Some(0.3)];

/// An adjustment and the evidence for it.
#[derive(Debug)]
pub(super) struct Choice {
    pub adjustment: Adjustment,
    /// The mean log loss of rows that the fit had not seen: unadjusted, then adjusted.
    /// A label-free choice has none.
    pub held_out: Option<(f64, f64)>,
}

/// `shared_keys` says whether the rows have the same candidates, without which there are no offsets.
pub(super) fn choose(rows: &[Row], shared_keys: bool, usual_temperature: f64) -> Choice {
    let all: Vec<_> = rows.iter().collect();
    let (mut labelled, unlabelled): (Vec<_>, Vec<_>) =
        rows.iter().partition(|row| row.label.is_some());
    if labelled.len() < MIN_ROWS {
        let offsets = if shared_keys { prior_offsets(&all) } else { Vec::new() };
        let adjustment = Adjustment { temperature: usual_temperature, offsets };
        return Choice { adjustment, held_out: None };
    }
    labelled.shuffle(&mut ChaCha8Rng::seed_from_u64(SEED));
    let trial = |recipe: Option<Recipe>| {
        let losses = held_out_losses(&labelled, &unlabelled, |training| {
            recipe.map_or(Adjustment::NONE, |recipe| recipe.fit(training, usual_temperature))
        });
        Trial { recipe, losses }
    };
    let unadjusted = trial(None);
    let before = mean(&unadjusted.losses);
    let mut kept = unadjusted.or_if_lower(trial(Some(Recipe::TEMPERATURE_ONLY)));
    if shared_keys {
        let best = offset_recipes().map(|recipe| trial(Some(recipe))).reduce(Trial::or_if_lower);
        // The best of many recipes looks a little better by luck, and offsets can change
        // answers, which a temperature cannot. So they must win by more than noise.
        kept = best.filter(|best| best.clearly_beats(&kept)).unwrap_or(kept);
    }
    Choice {
        adjustment: kept.recipe.map_or(Adjustment::NONE, |kept| kept.fit(&all, usual_temperature)),
        held_out: Some((before, mean(&kept.losses))),
    }
}

fn offset_recipes() -> impl Iterator<Item = Recipe> {
    PRIOR_SHARES
        .into_iter()
        .flat_map(|prior_share| STIFFNESSES.map(|stiffness| Recipe { prior_share, stiffness }))
        .filter(|recipe| recipe.prior_share > 0.0 || recipe.stiffness.is_some())
}

/// Each labelled row's loss under a fit that has seen neither its label nor its scores.
fn held_out_losses(
    labelled: &[&Row],
    unlabelled: &[&Row],
    fit: impl Fn(&[&Row]) -> Adjustment,
) -> Vec<f64> {
    let mut losses = Vec::with_capacity(labelled.len());
    for fold in 0..FOLDS {
        let held = labelled.len() * fold / FOLDS..labelled.len() * (fold + 1) / FOLDS;
        let adjustment =
            fit(&[&labelled[..held.start], &labelled[held.end..], unlabelled].concat());
        let loss = |row: &&Row| Some(adjustment.loss(&row.scores, row.label?));
        losses.extend(labelled[held].iter().filter_map(loss));
    }
    losses
}

struct Trial {
    /// `None` leaves the scores alone.
    recipe: Option<Recipe>,
    losses: Vec<f64>,
}

impl Trial {
    fn or_if_lower(self, other: Self) -> Self {
        if mean(&other.losses) < mean(&self.losses) { other } else { self }
    }

    /// Whether the mean gain, row by row, exceeds its standard error.
    fn clearly_beats(&self, other: &Self) -> bool {
        let gains: Vec<_> = other.losses.iter().zip(&self.losses).map(|(a, b)| a - b).collect();
        let gain = mean(&gains);
        let spread: f64 = gains.iter().map(|each| (each - gain).powi(2)).sum();
        gain > spread.sqrt() / gains.len() as f64
    }
}

pub(super) fn mean(values: &[f64]) -> f64 {
    values.iter().sum::<f64>() / values.len() as f64
}
