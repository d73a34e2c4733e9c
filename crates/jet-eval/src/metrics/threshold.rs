//! Chooses a threshold whose error rate holds on new rows.
//!
//! The lowest threshold that keeps to the rate on the labelled rows is the one that luck has
//! flattered most. So thresholds get exact binomial tests, strictest first, by Wiens's fallback
//! procedure: the significance level is divided among a few of them. A test that passes hands its
//! share to the next, and one that fails loses it.

use std::collections::BTreeMap;

use super::{Cut, Estimate};

/// The chance that the threshold errs more than it promises.
const RISK: f64 = 0.05;
/// Each start accepts so many times the rows of the one before.
const GROWTH: usize = 3;
/// Between them, the candidates accept a whole number of such parts of the rows.
const PARTS: usize = 20;

/// `cuts` are those of so many `cases`, strictest first. The error's `high` is the promised rate.
pub(super) fn choose(cuts: &[Cut], cases: usize, error_rate: f64) -> Option<Cut> {
    let starts = |count: u32| {
        let first = rows_to_pass(error_rate, RISK / f64::from(count))?;
        let all: Vec<_> = (0..count).map(|it| first.saturating_mul(GROWTH.pow(it))).collect();
        Some(all).filter(|all| all.last() <= Some(&cases))
    };
    let starts = (1..).map_while(starts).last()?;
    let accepted = |cut: &Cut| (cut.share * cases as f64).round() as usize;
    let place = |rows: usize| cuts.partition_point(|cut| accepted(cut) < rows);
    let mut shares: BTreeMap<_, _> =
        (1..=PARTS).map(|it| (place(it * cases / PARTS), 0.0)).collect();
    for &rows in &starts {
        *shares.entry(place(rows)).or_default() += RISK / starts.len() as f64;
    }
    let (mut chosen, mut level) = (None, 0.0);
    for (place, share) in shares {
        let cut = *cuts.get(place)?;
        let wrong = (cut.error.value * accepted(&cut) as f64).round() as usize;
        level += share;
        if at_most(wrong, accepted(&cut), error_rate) < level {
            chosen = Some(Cut { error: Estimate { high: error_rate, ..cut.error }, ..cut });
        } else {
            level = 0.0;
        }
    }
    chosen
}

/// How many right answers, and no wrong one, it takes to promise this rate.
pub(crate) fn fewest_rows(error_rate: f64) -> Option<usize> {
    rows_to_pass(error_rate, RISK)
}

fn rows_to_pass(error_rate: f64, level: f64) -> Option<usize> {
    (error_rate > 0.0).then(|| (level.ln() / (-error_rate).ln_1p()).ceil() as usize)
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
