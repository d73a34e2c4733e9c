//! The answer that a user is after: how probable it is for a row, and whether that is enough.

use serde::{Deserialize, Serialize};

use crate::scoring::{YES, log_ratio};
use crate::{Answer, QuestionKind};

#[derive(Debug, Clone, Default, PartialEq, Serialize, Deserialize)]
#[serde(deny_unknown_fields)]
pub struct Wanted {
    /// Among the question's keys. With none, it is a yes, a high score or any tag.
    pub positions: Vec<usize>,
    pub threshold: Option<f64>,
}

impl Wanted {
    /// Its probability, or a scale's score.
    pub fn value(&self, answer: &Answer) -> f64 {
        let all = answer.weights();
        let is_wanted = |at: &usize| self.positions.is_empty() || self.positions.contains(at);
        let wanted = (0..all.len()).filter(is_wanted).map(|position| all[position]);
        match (answer, self.positions.is_empty()) {
            (Answer::Tags { .. }, _) => wanted.fold(0.0, f64::max),
            (Answer::Score { score, .. }, true) => *score,
            (_, true) => all[0],
            (_, false) => wanted.sum(),
        }
    }

    pub fn is_met(&self, answer: &Answer) -> bool {
        match self.threshold_for(answer) {
            Some(threshold) => self.value(answer) >= threshold,
            None => self.positions.contains(&answer.chosen(YES)[0]),
        }
    }

    /// Whether the answer to such a question tells if it is met, whatever its probabilities are.
    pub fn follows_from_answer(&self, kind: QuestionKind) -> bool {
        self.threshold.is_none_or(|threshold| kind.is_yes_or_no() && threshold == YES)
    }

    /// How far the answer is from changing whether it is met, in log-odds.
    pub fn margin(&self, answer: &Answer) -> f64 {
        let log_odds = |probability| log_ratio(probability, 1.0 - probability);
        if let Some(threshold) = self.threshold_for(answer) {
            return (log_odds(self.value(answer)) - log_odds(threshold)).abs();
        }
        let likeliest = |is_wanted| {
            let all = answer.weights().into_iter().enumerate();
            let side = all.filter(|(at, _)| self.positions.contains(at) == is_wanted);
            side.map(|(_, probability)| probability).fold(0.0, f64::max)
        };
        log_ratio(likeliest(true), likeliest(false)).abs()
    }

    /// None where the likeliest option or level decides.
    fn threshold_for(&self, answer: &Answer) -> Option<f64> {
        let has_winner = matches!(answer.kind(), QuestionKind::Choice | QuestionKind::Score);
        self.threshold.or((!has_winner).then_some(YES))
    }
}
