//! The `constrained` rule: at each fork of the candidates' token tree, the probabilities are
//! renormalised over the tokens that some candidate continues with. Only forks need be evaluated.
//! A candidate that is a prefix of another gets the probability of the tokens that continue neither.

use super::logprobs::{Logprobs, Place};
use crate::prompt::Candidate;
use crate::scoring::log_sum_exp;

/// The most probability of one question that pruning under `constrained` may misplace.
pub(super) const PRUNING_BOUND: f64 = 0.004;

/// The candidates' renormalised log-probabilities, given what has been read so far.
pub(super) struct Resolution {
    /// Zero away from forks. A fork that has not been read splits its probability evenly.
    pub logprobs: Vec<Vec<f64>>,
    pub open: Vec<OpenFork>,
}

/// A fork that has not been read.
pub(super) struct OpenFork {
    /// One place for each token that continues from it.
    pub places: Vec<Place>,
    /// The probability that reaches it, if every fork above it has been read.
    probability: Option<f64>,
}

pub(super) fn resolve(candidates: &[Candidate], so_far: &Logprobs) -> Resolution {
    let tokens = |candidate: usize| candidates[candidate].tokens.as_slice();
    let mut order: Vec<usize> = (0..candidates.len()).collect();
    order.sort_by_key(|&candidate| tokens(candidate));
    let mut logprobs: Vec<_> = candidates.iter().map(|c| vec![0.0; c.tokens.len()]).collect();
    let mut open = Vec::new();
    let mut waiting = vec![(order.as_slice(), Some(1.0))];
    while let Some((group, probability)) = waiting.pop() {
        let (first, last) = (tokens(group[0]), tokens(group[group.len() - 1]));
        if first == last {
            continue;
        }
        let depth = first.iter().zip(last).take_while(|(a, b)| a == b).count();
        let (ended, going) = group.split_at(group.partition_point(|&c| tokens(c).len() == depth));
        let branches: Vec<_> =
            going.chunk_by(|&a, &b| tokens(a)[depth] == tokens(b)[depth]).collect();
        let read: Option<Vec<f64>> =
            branches.iter().map(|branch| so_far[branch[0]][depth]).collect();
        let probability_below = probability.filter(|_| read.is_some());
        let shares = match read {
            Some(read) => shares(read, !ended.is_empty()),
            None => {
                let places = branches.iter().map(|branch| (branch[0], depth)).collect();
                open.push(OpenFork { places, probability });
                let ways = branches.len() + usize::from(!ended.is_empty());
                vec![-(ways as f64).ln(); ways]
            }
        };
        for &candidate in ended {
            logprobs[candidate][depth - 1] += shares[branches.len()];
        }
        for (branch, share) in branches.into_iter().zip(shares) {
            branch.iter().for_each(|&candidate| logprobs[candidate][depth] = share);
            waiting.push((branch, probability_below.map(|probability| probability * share.exp())));
        }
    }
    Resolution { logprobs, open }
}

/// Each branch's log share of a fork. A candidate that ends here comes last, and gets what the
/// model gives to all other tokens.
fn shares(mut read: Vec<f64>, some_end: bool) -> Vec<f64> {
    if some_end {
        read.push((1.0 - log_sum_exp(&read).exp()).max(1e-12).ln());
    }
    let total = log_sum_exp(&read);
    read.into_iter().map(|logprob| logprob - total).collect()
}

impl Resolution {
    pub fn all_unread(&self) -> Vec<Place> {
        self.open.iter().flat_map(|fork| &fork.places).copied().collect()
    }

    /// The places to read next: all reachable forks but the least likely, which together stay
    /// within the bound. Whatever is left unread can only move its own probability among its own
    /// candidates.
    pub fn worth_reading(&self) -> Vec<Place> {
        let mut reachable: Vec<_> =
            self.open.iter().filter_map(|fork| Some((fork.probability?, &fork.places))).collect();
        reachable.sort_by(|a, b| a.0.total_cmp(&b.0));
        let mut pruned = 0.0;
        let likely = reachable.into_iter().skip_while(|(probability, _)| {
            pruned += probability;
            pruned <= PRUNING_BOUND
        });
        likely.flat_map(|(_, places)| places).copied().collect()
    }
}
