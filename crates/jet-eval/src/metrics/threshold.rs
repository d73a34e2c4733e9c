//! Chooses a threshold whose error rate holds on new rows.
//!
//! The lowest threshold that keeps to the rate on the labelled rows is the one that luck has
//! flattered most. So a few are tested, strictest first, with exact binomial tests that share the
//! chance of a false promise between them: Wiens's fallback procedure.

use super::{Cut, Estimate};

/// The chance that the threshold errs more than it promises.
const RISK: f64 = 0.05;
/// The candidates accept a whole number of such parts of the rows.
const PARTS: usize = 20;

/// `cuts` are those of so many `cases`, strictest first. The error's `high` is the promised rate.
pub(super) fn choose(cuts: &[Cut], cases: usize, error_rate: f64) -> Option<Cut> {
    let accepted = |cut: &Cut| (cut.share * cases as f64).round() as usize;
    let at = |part: usize| cuts.iter().find(|cut| accepted(cut) * PARTS >= part * cases);
    let mut candidates: Vec<_> = (1..=PARTS).filter_map(at).collect();
    candidates.dedup_by_key(|cut| accepted(cut));
    // One with too few rows to pass, even if all were right, would only take from the others.
    let can_pass = |first: &usize| {
        at_most(0, accepted(candidates[*first]), error_rate)
            <= RISK / (candidates.len() - first) as f64
    };
    let candidates = &candidates[(0..candidates.len()).find(can_pass)?..];
    let (mut chosen, mut level) = (None, 0.0);
    for &cut in candidates {
        level += RISK / candidates.len() as f64;
        let wrong = (cut.error.value * accepted(cut) as f64).round() as usize;
        if at_most(wrong, accepted(cut), error_rate) <= level {
            chosen = Some(Cut { error: Estimate { high: error_rate, ..cut.error }, ..*cut });
        } else {
            level = 0.0;
        }
    }
    chosen
}

/// How many right answers, and no wrong one, it takes to promise this rate.
pub(crate) fn fewest_rows(error_rate: f64) -> Option<u64> {
    (error_rate > 0.0).then(|| (RISK.ln() / (-error_rate).ln_1p()).ceil() as u64)
}

/// The chance of so few `wrong` answers among `rows` that err at this rate.
fn at_most(wrong: usize, rows: usize, error_rate: f64) -> f64 {
    let log_odds = error_rate.ln() - (-error_rate).ln_1p();
    let mut log_chance = rows as f64 * (-error_rate).ln_1p();
    let mut total = log_chance.exp();
    for count in 1..=wrong {
        log_chance += ((rows - count + 1) as f64 / count as f64).ln() + log_odds;
        total += log_chance.exp();
    }
    total
}
