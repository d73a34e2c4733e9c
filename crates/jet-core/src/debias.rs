//! Estimates a model's liking for each of a choice's options, from the question alone.

use crate::Question;

/// States that say nothing. One alone would be mistaken for a message of some kind.
pub const NEUTRAL_STATES: [&str; 3] = ["", "N/A", "[text]"];

/// Some options do fit an empty state best, such as "other" or "none of these". Removing the whole
/// of their lead would keep them from ever winning.
const SHARE_REMOVED: f64 = 0.5;

/// Whether debiasing applies. To a state that says nothing, no is the right answer, and so is a
/// scale's neutral level: that is no bias.
pub fn applies_to(question: &Question) -> bool {
    matches!(question, Question::Choice { options, .. } if options.len() > 1)
}

/// What to take from each option's score, given all of their scores for each neutral state.
pub fn priors(scores: &[Vec<f64>]) -> Vec<f64> {
    let options = scores.first().map_or(0, Vec::len);
    let mean =
        |option: usize| scores.iter().map(|it| it[option]).sum::<f64>() / scores.len() as f64;
    (0..options).map(|option| SHARE_REMOVED * mean(option)).collect()
}
