//! From log-probabilities to probabilities, and from probabilities to answers.

use indexmap::IndexMap;

use crate::{Answer, Question, Scoring};

/// The least probability that counts as a yes, or puts a tag among the chosen.
pub const YES: f64 = 0.5;

/// A candidate's score. Under `Constrained` the log-probabilities are the renormalised ones.
pub fn score(rule: Scoring, logprobs: &[f64]) -> f64 {
    let sum: f64 = logprobs.iter().sum();
    match rule {
        Scoring::Auto | Scoring::Mean => sum / logprobs.len().max(1) as f64,
        Scoring::Sum | Scoring::Constrained => sum,
    }
}

/// The logarithm of the sum of the exponentials, without overflow.
pub fn log_sum_exp(values: &[f64]) -> f64 {
    let top = values.iter().copied().fold(f64::MIN, f64::max);
    top + values.iter().map(|value| (value - top).exp()).sum::<f64>().ln()
}

/// Probabilities that sum to one, from finite scores.
pub fn softmax(scores: &[f64]) -> Vec<f64> {
    let top = scores.iter().copied().fold(f64::MIN, f64::max);
    let total: f64 = scores.iter().map(|score| (score - top).exp()).sum();
    scores.iter().map(|score| (score - top).exp() / total).collect()
}

/// The probability of yes, from its log-odds.
pub fn logistic(log_odds: f64) -> f64 {
    1.0 / (1.0 + (-log_odds).exp())
}

/// The logarithm of the ratio of two probabilities. It is finite even if one is zero.
pub fn log_ratio(one: f64, other: f64) -> f64 {
    (one.max(f64::EPSILON) / other.max(f64::EPSILON)).ln()
}

/// The probabilities of a question's scores. A tag's score is its log-odds: that of yes less that of no.
pub fn probabilities(question: &Question, scores: &[f64]) -> Vec<f64> {
    match question {
        Question::Tags { .. } => scores.iter().copied().map(logistic).collect(),
        _ => softmax(scores),
    }
}

/// The index of the first largest probability.
pub fn first_mode(probabilities: &[f64]) -> usize {
    (0..probabilities.len())
        .fold(0, |best, i| if probabilities[i] > probabilities[best] { i } else { best })
}

/// The level that a scale's probabilities point to, counted from 0.
pub fn mean_level(probabilities: &[f64]) -> f64 {
    probabilities.iter().enumerate().map(|(level, p)| level as f64 * p).sum()
}

/// The answer that a question's `scores`, in the order of its keys, amount to.
pub fn answer_from_scores(question: &Question, scores: &[f64]) -> Answer {
    answer(question, &probabilities(question, scores))
}

/// The answer that `probabilities`, in the order of the question's keys, amount to.
pub fn answer(question: &Question, probabilities: &[f64]) -> Answer {
    let keys = question.keys();
    let mode = first_mode(probabilities);
    let count = probabilities.len() as f64;
    let by_key = keys.iter().cloned().zip(probabilities.iter().copied()).collect();
    let (span, explain) = (None, None);
    match question {
        Question::Noul { .. } => Answer::Noul { noul: probabilities[0], span, explain },
        Question::Choice { .. } => {
            let confidence = match probabilities {
                [_] => 1.0,
                _ => ((probabilities[mode] - 1.0 / count) / (1.0 - 1.0 / count)).clamp(0.0, 1.0),
            };
            let choice = keys[mode].clone();
            Answer::Choice { choice, probabilities: by_key, confidence, span, explain }
        }
        Question::Score { levels, .. } => {
            let levelled = || probabilities.iter().enumerate().map(|(i, p)| (i as f64, p));
            let score = mean_level(probabilities).min(count - 1.0);
            let spread: f64 = levelled().map(|(i, p)| p * (i - mode as f64).abs()).sum();
            let even_spread =
                levelled().map(|(i, _)| (i - (count - 1.0) / 2.0).abs()).sum::<f64>() / count;
            let legend = keys.into_iter().zip(levels.iter().cloned()).collect();
            let confidence = match probabilities {
                [_] => 1.0,
                _ => (1.0 - spread / even_spread).max(0.0),
            };
            Answer::Score { score, legend, probabilities: by_key, confidence, span, explain }
        }
        Question::Tags { .. } => {
            let tags = chosen_tags(&by_key);
            Answer::Tags { tags, probabilities: by_key, span, spans: None, explain: None }
        }
    }
}

/// The keys that get a yes.
pub(crate) fn chosen_tags(probabilities: &IndexMap<String, f64>) -> Vec<String> {
    probabilities.iter().filter(|(_, it)| **it >= YES).map(|(key, _)| key.clone()).collect()
}

impl Answer {
    /// The positions among `Question::keys` of what it amounts to: the likeliest option or level, yes
    /// or no, or any number of tags. A yes or a tag needs a probability of at least `threshold`.
    pub fn chosen(&self, threshold: f64) -> Vec<usize> {
        let all = self.weights();
        match self {
            Self::Noul { noul, .. } => vec![usize::from(*noul < threshold)],
            Self::Tags { .. } => (0..all.len()).filter(|&tag| all[tag] >= threshold).collect(),
            Self::Choice { .. } | Self::Score { .. } => vec![first_mode(&all)],
        }
    }
}

/// From 0 for even probabilities to 1 for a certain answer. Yes or no counts as a choice of two, and tags as
/// the least certain of them.
pub fn confidence(answer: &Answer) -> f64 {
    let of_yes = |probability: &f64| (2.0 * probability - 1.0).abs();
    match answer {
        Answer::Noul { noul, .. } => of_yes(noul),
        Answer::Tags { probabilities, .. } => {
            probabilities.values().map(of_yes).fold(1.0, f64::min)
        }
        Answer::Choice { confidence, .. } | Answer::Score { confidence, .. } => *confidence,
    }
}

/// How far an answer is from being another one, in log-odds.
pub fn margin(answer: &Answer) -> f64 {
    let mut all = answer.weights();
    if answer.kind().is_yes_or_no() {
        return all.iter().map(|&it| log_ratio(it, 1.0 - it).abs()).fold(f64::MAX, f64::min);
    }
    let top = all.swap_remove(first_mode(&all));
    log_ratio(top, all.into_iter().fold(0.0, f64::max))
}

#[cfg(test)]
mod tests {
    use serde_json::{Value, json};

    use super::*;

    fn answered(question: &Question, probabilities: &[f64]) -> Value {
        json!(answer(question, probabilities))
    }

    #[test]
    fn a_choice_goes_to_the_first_of_equals_with_the_stated_confidence() {
        let options = ["a", "b", "c", "d"].map(|key| (key, Value::Null));
        let tie = answered(&Question::choice("", options), &[0.0, 0.4375, 0.4375, 0.125]);
        assert_eq!((&tie["choice"], &tie["confidence"]), (&json!("b"), &json!(0.25)));
        let alone = answered(&Question::choice("", [("only", Value::Null)]), &[1.0]);
        assert_eq!(alone["confidence"], 1.0);
    }

    #[test]
    fn a_score_is_the_mean_level_with_the_stated_confidence() {
        let question = Question::score("", [json!("low"), json!({"a": 1}), json!(3), json!("top")]);
        let expected = json!({
            "type": "score",
            "score": 1.25,
            "legend": {"0": "low", "1": {"a": 1}, "2": 3, "3": "top"},
            "probabilities": {"0": 0.125, "1": 0.625, "2": 0.125, "3": 0.125},
            "confidence": 0.5,
        });
        assert_eq!(answered(&question, &[0.125, 0.625, 0.125, 0.125]), expected);
        assert_eq!(answered(&question, &[0.5, 0.0, 0.0, 0.5])["confidence"], 0.0);
    }

    #[test]
    fn extreme_scores_give_finite_probabilities() {
        assert_eq!(softmax(&[-1e9, -1e9]), [0.5, 0.5]);
        assert_eq!(softmax(&[0.0, -1e9]), [1.0, 0.0]);
    }
}
