//! The fit for tags: one temperature, and offsets that are drawn towards a common one.

use std::collections::HashMap;

use jet_core::scoring::logistic;

use super::group::{Group, GroupOf};
use super::logistic::Adjustment;
use super::selection::{Basis, Choice};
use crate::folds::{self, MIN_ROWS};
use crate::held_out::{Mark, mean_loss, tag_loss};
use crate::minimise::minimise;

const FOLDS: usize = 5;
/// How far the common bias and each tag's own are believed to stray, in log-odds.
const COMMON_DEVIATION: f64 = 3.0;
const OWN_DEVIATION: f64 = 1.0;

/// A labelled row's log-odds, and whether each tag applies.
type Row = (Vec<f64>, Vec<bool>);

/// The offsets are in the order of `keys`. Most tags are rare, so with no labels their mean scores
/// say nothing of a bias.
pub(super) fn choose(group: &Group, keys: &[String], group_of: GroupOf) -> Choice {
    let labelled = group.chunk_by(|_, (next, _)| !next.begins_answer()).filter_map(|tags| {
        let by_key: HashMap<_, _> = tags.iter().map(|tag| (tag.0.tag_key(), tag)).collect();
        let tags = keys.iter().map(|key| by_key[&Some(key.as_str())]);
        tags.map(|(decision, raw)| Some((raw.scores[0], decision.label? == 0))).collect()
    });
    let rows: Vec<Row> = labelled.collect();
    if rows.len() < MIN_ROWS {
        return Choice { adjustment: Adjustment::NONE, basis: Basis::TooFewLabels };
    }
    let firsts = group.iter().filter(|(it, _)| it.begins_answer() && it.label.is_some());
    let folds =
        folds::deal(&folds::or_apart(firsts.map(|(it, _)| group_of(it)).collect()), 0..FOLDS);
    let without = |fold| {
        let kept = rows.iter().zip(&folds).filter(|(_, own)| **own != fold);
        fit(&kept.map(|(row, _)| row).collect::<Vec<_>>())
    };
    let marks = |fits: &[Adjustment]| -> Vec<Mark> {
        let mark = |((scores, labels), fit): (&Row, &Adjustment)| {
            Mark::of_tags(&fit.apply(scores), |tag| labels[tag])
        };
        rows.iter().zip(folds.iter().map(|fold| &fits[fold % fits.len()])).map(mark).collect()
    };
    let (before, after) =
        (marks(&[Adjustment::NONE]), marks(&(0..FOLDS).map(without).collect::<Vec<_>>()));
    let (adjustment, after) = match mean_loss(&after) < mean_loss(&before) {
        true => (fit(&rows.iter().collect::<Vec<_>>()), after),
        false => (Adjustment::NONE, before.clone()),
    };
    Choice { adjustment, basis: Basis::HeldOut { before, after } }
}

/// Minimises the log loss of `sharpness * score + common bias + own bias`. The point holds the
/// logarithm of the first, and then the biases.
fn fit(rows: &[&Row]) -> Adjustment {
    let deviation = |index| *[1.0, COMMON_DEVIATION].get(index).unwrap_or(&OWN_DEVIATION);
    let objective = |point: &[f64]| {
        let mut gradient: Vec<_> =
            point.iter().enumerate().map(|(index, it)| it / deviation(index).powi(2)).collect();
        let mut loss = point.iter().zip(&gradient).map(|(it, slope)| it * slope / 2.0).sum();
        let sharpness = point[0].exp();
        for (scores, labels) in rows {
            for (tag, (score, &applies)) in scores.iter().zip(labels).enumerate() {
                let log_odds = sharpness * score + point[1] + point[2 + tag];
                let excess = logistic(log_odds) - f64::from(applies);
                loss += tag_loss(log_odds, applies);
                gradient[0] += excess * sharpness * score;
                gradient[1] += excess;
                gradient[2 + tag] += excess;
            }
        }
        (loss, gradient)
    };
    let best = minimise(objective, vec![0.0; 2 + rows[0].0.len()]);
    let temperature = Adjustment::temperature_of(best[0]);
    let offsets = best[2..].iter().map(|own| (best[1] + own) * temperature).collect();
    Adjustment { temperature, offsets }
}
