//! The answer that a user is after: how much of it a row has, and whether that is enough.

use anyhow::{Context, ensure};
use jet_core::scoring::{YES, first_mode};
use jet_core::{Answer, Question};

pub struct Wanted {
    /// Among the question's keys. With none, it is a yes, a high score or any tag.
    positions: Vec<usize>,
    threshold: Option<f64>,
}

/// The keys, or a scale's levels.
pub fn answer_names(question: &Question) -> Vec<String> {
    match question {
        Question::Noul { .. } => vec!["yes".into(), "no".into()],
        Question::Score { levels, .. } => {
            levels.iter().filter_map(|level| level.as_str()).map(str::to_owned).collect()
        }
        _ => question.keys(),
    }
}

impl Wanted {
    /// `keys` are the values of `flag`, which a choice cannot do without.
    pub fn new(
        question: &Question,
        (flag, keys): (&str, &[String]),
        threshold: Option<f64>,
        needs_keys: bool,
    ) -> anyhow::Result<Self> {
        let names = answer_names(question);
        let (first, all) = (&names[0], names.join(", "));
        ensure!(!needs_keys || !keys.is_empty(), "say which answer you want, as in {flag} {first}");
        let mut positions = Vec::new();
        for given in keys {
            // A key from --option may itself have a comma.
            let is_whole = names.contains(given);
            for key in given.split(|c| c == ',' && !is_whole).map(str::trim) {
                let exact = names.iter().position(|name| name == key);
                let position =
                    exact.or_else(|| names.iter().position(|it| it.eq_ignore_ascii_case(key)));
                positions.push(position.with_context(|| {
                    format!("{flag} {key:?} is none of the answers, which are {all}")
                })?);
            }
        }
        positions.sort_unstable();
        positions.dedup();
        Ok(Self { positions, threshold })
    }

    pub fn weight(&self, answer: &Answer) -> f64 {
        let weights = answer.weights();
        let chosen = self.positions.iter().map(|&position| weights[position]);
        match (answer, self.positions.is_empty()) {
            (Answer::Score { score, .. }, true) => *score,
            (Answer::Tags { .. }, true) => weights[first_mode(&weights)],
            (Answer::Tags { .. }, false) => chosen.fold(0.0, f64::max),
            (_, true) => weights[0],
            (_, false) => chosen.sum(),
        }
    }

    pub fn is_met(&self, answer: &Answer) -> bool {
        match (answer, self.threshold) {
            (Answer::Choice { .. } | Answer::Score { .. }, None) => {
                self.positions.contains(&first_mode(&answer.weights()))
            }
            (_, threshold) => self.weight(answer) >= threshold.unwrap_or(YES),
        }
    }
}
