//! What a person needs in order to go over a table of answers.

use jet_core::scoring::{YES, first_mode};
use jet_core::{Answer, QuestionKind, Response, TRAINED_MODEL};
use serde::Serialize;
use serde_json::Value;

use crate::added_columns::{LEVEL, RUNNER_UP, WEIGHT};

/// A yes or a no with less weight is doubtful.
const SURE_IF_TRAINED: f64 = 0.75;
/// Other models are overconfident about yes and no.
const SURE_IF_UNTRAINED: f64 = 0.95;
/// A winner with less than so many times the weight of the next is doubtful. Among many options even
/// a clear winner has little weight, so no fixed weight would do.
const SURE_LEAD: f64 = 3.0;

/// Asks for the columns of a review.
#[derive(Clone, Copy, Debug, Default, Serialize)]
pub struct Review {
    /// The user's own line: an answer whose winner has less weight is doubtful.
    pub below: Option<f64>,
}

impl Review {
    pub(super) fn doubts(self, response: &Response) -> bool {
        let is_trained = response.model.split(':').next() == Some(TRAINED_MODEL);
        let sure = if is_trained { SURE_IF_TRAINED } else { SURE_IF_UNTRAINED };
        response.answers.values().any(|answer| self.doubts_answer(answer, sure))
    }

    fn doubts_answer(self, answer: &Answer, sure_of_yes_or_no: f64) -> bool {
        let mut weights = answer.weights();
        if let Answer::Noul { .. } | Answer::Tags { .. } = answer {
            let line = self.below.unwrap_or(sure_of_yes_or_no);
            return weights.iter().any(|yes| yes.max(1.0 - yes) < line);
        }
        weights.sort_by(|a, b| b.total_cmp(a));
        weights[0] < self.below.unwrap_or(SURE_LEAD * weights.get(1).unwrap_or(&0.0))
    }
}

/// The endings of the names of the [`cells`].
pub(super) fn endings(kind: QuestionKind) -> &'static [&'static str] {
    match kind {
        QuestionKind::Noul => &[WEIGHT],
        QuestionKind::Score => &[WEIGHT, LEVEL],
        _ => &[WEIGHT, RUNNER_UP],
    }
}

pub(super) fn cells(answer: &Answer) -> Vec<String> {
    let weights = answer.weights();
    let winner = first_mode(&weights);
    let (weight, name) = match answer {
        Answer::Score { legend, .. } => {
            (weights[winner], legend.get_index(winner).map(|(_, it)| text(it)))
        }
        Answer::Choice { probabilities, .. } | Answer::Tags { probabilities, .. } => {
            let are_tags = matches!(answer, Answer::Tags { .. });
            let has_lost = |it: &usize| if are_tags { weights[*it] < YES } else { *it != winner };
            let losers = (0..weights.len()).rev().filter(has_lost);
            let runner_up = losers.max_by(|&a, &b| weights[a].total_cmp(&weights[b]));
            let key = runner_up.and_then(|it| probabilities.keys().nth(it));
            (weights[winner], Some(key.cloned().unwrap_or_default()))
        }
        _ => (weights[0], None),
    };
    [format!("{weight:.4}")].into_iter().chain(name).collect()
}

fn text(level: &Value) -> String {
    level.as_str().map_or_else(|| level.to_string(), str::to_owned)
}
