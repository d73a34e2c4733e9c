//! The second step for a long list: its likeliest options are read whole, and scored again.
//!
//! Forks alone give an option all the probability of its first words, even where the model meant
//! them to go on in a way that no option does.

use super::forks::{self, PRUNING_BOUND};
use super::logprobs::Logprobs;
use crate::prompt::Candidate;
use crate::scoring::log_sum_exp;

/// The least probability, by forks, of an option on the shortlist.
const LEAST_PROBABILITY: f64 = 0.01;
const _: () = assert!(LEAST_PROBABILITY > PRUNING_BOUND, "pruning must not change the shortlist");

/// Plain sums are overconfident. Halved, they have the least log loss on the tuning data.
const TEMPERATURE: f64 = 2.0;

/// The candidates to read whole, given their log-probabilities once the forks have been read.
pub(super) fn members(candidates: &[Candidate], by_forks: &[Vec<f64>]) -> Vec<usize> {
    let is_likely = |it: &usize| by_forks[*it].iter().sum::<f64>() >= LEAST_PROBABILITY.ln();
    let mut likely: Vec<_> = (0..candidates.len()).filter(is_likely).collect();
    // In this order, rounding does not depend on the order in which the options were written.
    likely.sort_by_key(|&it| &candidates[it].tokens);
    // A sum always favours a candidate over one that continues it.
    let continues = |it: &[usize]| candidates[it[1]].tokens.starts_with(&candidates[it[0]].tokens);
    if likely.len() < 2 || likely.windows(2).any(continues) { Vec::new() } else { likely }
}

/// The log-probabilities by forks, with the shortlist's probability shared out anew among its
/// members. Each one's last token takes the change.
pub(super) fn resolve(candidates: &[Candidate], read: &Logprobs) -> Vec<Vec<f64>> {
    let mut logprobs = forks::resolve(candidates, read).logprobs;
    let members = members(candidates, &logprobs);
    let before: Vec<f64> = members.iter().map(|&it| logprobs[it].iter().sum()).collect();
    let whole = |&it: &usize| read[it].iter().flatten().sum::<f64>() / TEMPERATURE;
    let after: Vec<_> = members.iter().map(whole).collect();
    let shift = log_sum_exp(&before) - log_sum_exp(&after);
    for (place, &member) in members.iter().enumerate() {
        let last = logprobs[member].len() - 1;
        logprobs[member][last] += after[place] + shift - before[place];
    }
    logprobs
}
