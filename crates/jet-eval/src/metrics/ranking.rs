//! Metrics of how well the probabilities rank and predict being right.

use itertools::Itertools;
use serde::Serialize;

use super::{Estimate, Outcome};
use crate::groups::group_by;
use crate::prediction::mean;

const BINS: usize = 10;

/// The answers whose probability falls in one tenth of the range.
#[derive(Debug, Serialize)]
pub(crate) struct Bin {
    pub rows: usize,
    #[serde(rename = "mean_weight")]
    pub mean_probability: f64,
    pub accuracy: Estimate,
}

/// What happens when every answer whose probability is at least `threshold` is accepted.
#[derive(Debug, Clone, Copy, Serialize)]
pub(crate) struct Cut {
    pub threshold: f64,
    pub share: f64,
    pub error: Estimate,
}

/// The bins that hold an answer, lowest first. Each includes its upper edge.
pub(super) fn reliability(outcomes: &[&Outcome]) -> Vec<Bin> {
    let edges_below =
        |top: f64| (1..BINS).filter(|&edge| (edge as f64 / BINS as f64) < top).count();
    let mut bins = group_by(outcomes, |it| edges_below(it.top_probability()));
    bins.sort_keys();
    let bin = |all: Vec<&&Outcome>| Bin {
        rows: all.len(),
        mean_probability: mean(all.iter().map(|it| it.top_probability())),
        accuracy: Estimate::of_count(all.iter().filter(|it| it.is_right()).count(), all.len()),
    };
    bins.into_values().map(bin).collect()
}

pub(super) fn calibration_error(bins: &[Bin]) -> f64 {
    let gap = |bin: &Bin| bin.rows as f64 * (bin.mean_probability - bin.accuracy.value).abs();
    bins.iter().map(gap).sum::<f64>() / bins.iter().map(|bin| bin.rows as f64).sum::<f64>()
}

/// One cut for each distinct probability, strictest first: a threshold cannot part equal ones.
pub(super) fn cuts(outcomes: &[&Outcome]) -> Vec<Cut> {
    let mut ranked = outcomes.iter().map(|it| (it.top_probability(), it.is_right())).collect_vec();
    ranked.sort_by(|a, b| b.0.total_cmp(&a.0));
    let (mut accepted, mut wrong) = (0, 0);
    let cut = |tied: &[(f64, bool)]| {
        accepted += tied.len();
        wrong += tied.iter().filter(|(_, right)| !right).count();
        let share = accepted as f64 / outcomes.len() as f64;
        Cut { threshold: tied[0].0, share, error: Estimate::of_count(wrong, accepted) }
    };
    ranked.chunk_by(|a, b| a.0 == b.0).map(cut).collect()
}

/// The chance that a yes gets a higher probability than a no, ties counting half. Needs both labels.
pub(crate) fn auroc(outcomes: &[&Outcome]) -> Option<f64> {
    let mut ranked = outcomes.iter().map(|it| (it.probabilities[0], it.label == 0)).collect_vec();
    ranked.sort_by(|a, b| a.0.total_cmp(&b.0));
    let (mut trues, mut falses, mut wins) = (0.0, 0.0, 0.0);
    for tied in ranked.chunk_by(|a, b| a.0 == b.0) {
        let tied_trues = tied.iter().filter(|(_, is_true)| *is_true).count() as f64;
        let tied_falses = tied.len() as f64 - tied_trues;
        wins += tied_trues * (falses + tied_falses / 2.0);
        trues += tied_trues;
        falses += tied_falses;
    }
    (trues > 0.0 && falses > 0.0).then(|| wins / (trues * falses))
}
