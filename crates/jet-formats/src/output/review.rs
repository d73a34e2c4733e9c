//! What a person needs in order to go over a table of answers.

use jet_core::scoring::{YES, first_mode};
use jet_core::{Answer, QuestionKind, Response, trained};
use serde::{Deserialize, Serialize};

use crate::added_columns::{LEVEL, PROBABILITY, RUNNER_UP};
use crate::names::as_text;

/// A less probable yes or no is doubtful. Models that are not trained to decide are overconfident.
const SURE_IF_UNTRAINED: f64 = 0.95;
/// A winner with less than so many times the probability of the next is doubtful. Among many options even
/// a clear winner has a low probability, so no fixed threshold would do.
const SURE_LEAD: f64 = 3.0;

/// Asks for the columns of a review.
#[derive(Clone, Copy, Debug, Default, Serialize, Deserialize)]
pub struct Review {
    /// The user's own threshold: an answer whose winner is less probable is doubtful.
    pub below: Option<f64>,
}

impl Review {
    pub(super) fn doubts(self, response: &Response) -> bool {
        let is_trained = response.model.split(':').next() == Some(trained::NAME);
        let sure = if is_trained { trained::REVIEWED_BELOW } else { SURE_IF_UNTRAINED };
        response.answers.values().any(|answer| self.doubts_answer(answer, sure))
    }

    fn doubts_answer(self, answer: &Answer, sure_of_yes_or_no: f64) -> bool {
        let mut all = answer.weights();
        if answer.kind().is_yes_or_no() {
            let line = self.below.unwrap_or(sure_of_yes_or_no);
            return all.iter().any(|yes| yes.max(1.0 - yes) < line);
        }
        all.sort_by(|a, b| b.total_cmp(a));
        all[0] < self.below.unwrap_or(SURE_LEAD * all.get(1).unwrap_or(&0.0))
    }
}

/// The endings of the names of the [`cells`].
pub(super) fn endings(kind: QuestionKind) -> &'static [&'static str] {
    match kind {
        QuestionKind::Noul => &[PROBABILITY],
        QuestionKind::Score => &[PROBABILITY, LEVEL],
        _ => &[PROBABILITY, RUNNER_UP],
    }
}

pub(super) fn cells(answer: &Answer) -> Vec<String> {
    let all = answer.weights();
    let winner = first_mode(&all);
    let name = match answer {
        Answer::Score { legend, .. } => legend.get_index(winner).map(|(_, it)| as_text(it)),
        Answer::Choice { probabilities, .. } | Answer::Tags { probabilities, .. } => {
            let chosen = answer.chosen(YES);
            let others = (0..all.len()).rev().filter(|it| !chosen.contains(it));
            let runner_up = others.max_by(|&a, &b| all[a].total_cmp(&all[b]));
            runner_up.and_then(|it| probabilities.keys().nth(it)).cloned()
        }
        _ => return vec![format!("{:.4}", all[0])],
    };
    vec![format!("{:.4}", all[winner]), name.unwrap_or_default()]
}
