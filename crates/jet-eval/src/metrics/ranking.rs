//! Metrics of how well the weights rank and predict being right.

use serde::Serialize;

use super::{Case, Estimate};

const BINS: usize = 10;

/// The cases whose top weight falls in one tenth of the range.
#[derive(Debug, Clone, Serialize)]
pub struct Bin {
    pub rows: usize,
    pub mean_weight: f64,
    pub accuracy: Estimate,
}

/// What happens when every answer whose top weight is at least `threshold` is accepted.
#[derive(Debug, Clone, Copy, Serialize)]
pub struct Cut {
    pub threshold: f64,
    pub share: f64,
    pub error: Estimate,
}

/// The bins that hold a case, lowest first. Each includes its upper edge.
pub(super) fn reliability(cases: &[Case]) -> Vec<Bin> {
    let mut bins = [(0, 0, 0.0); BINS];
    for case in cases {
        let edges_below = (1..BINS).filter(|&i| (i as f64 / BINS as f64) < case.top_weight());
        let (rows, right, weight) = &mut bins[edges_below.count()];
        *rows += 1;
        *right += usize::from(case.is_right());
        *weight += case.top_weight();
    }
    bins.into_iter()
        .filter(|&(rows, ..)| rows > 0)
        .map(|(rows, right, weight)| Bin {
            rows,
            mean_weight: weight / rows as f64,
            accuracy: Estimate::of_count(right, rows),
        })
        .collect()
}

pub(super) fn calibration_error(bins: &[Bin]) -> f64 {
    let gap = |bin: &Bin| bin.rows as f64 * (bin.mean_weight - bin.accuracy.value).abs();
    bins.iter().map(gap).sum::<f64>() / bins.iter().map(|bin| bin.rows as f64).sum::<f64>()
}

/// One cut per distinct top weight, strictest first: a threshold cannot part equal weights.
pub(super) fn cuts(cases: &[Case]) -> Vec<Cut> {
    let mut ranked: Vec<_> = cases.iter().map(|c| (c.top_weight(), c.is_right())).collect();
    ranked.sort_by(|a, b| b.0.total_cmp(&a.0));
    let (mut accepted, mut wrong) = (0, 0);
    ranked
        .chunk_by(|a, b| a.0 == b.0)
        .map(|tied| {
            accepted += tied.len();
            wrong += tied.iter().filter(|(_, right)| !right).count();
            Cut {
                threshold: tied[0].0,
                share: accepted as f64 / cases.len() as f64,
                error: Estimate::of_count(wrong, accepted),
            }
        })
        .collect()
}

/// The chance that a true case outweighs a false one, ties counting half. FeatureRequest both labels.
pub(super) fn auroc(cases: &[Case]) -> Option<f64> {
    let mut ranked: Vec<_> = cases.iter().map(|c| (c.decision.weights[0], c.label == 0)).collect();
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
