//! A saved or fresh response, read as leniently as measuring allows.

use indexmap::IndexMap;
use jet_core::scoring::{YES, first_mode};
use jet_core::{Answer, Error, Explanation, Provenance, Question, QuestionKind, Response};
use serde::Deserialize;
use serde_json::Value;

use crate::Example;
use crate::decision::RawScores;
use crate::error::invalid;
use crate::label::Label;

/// Other servers round their weights.
const SUM_TOLERANCE: f64 = 0.02;
/// Far beyond any sum of real log-probabilities, and far below what overflows a fit.
const MAX_SCORE: f64 = 1e12;

/// Only what measuring needs of a response, so that any System One server's output will do.
#[derive(Deserialize)]
pub struct Answers {
    pub(crate) model: Option<String>,
    pub(crate) answers: IndexMap<String, ReplyAnswer>,
    pub(crate) x_explain: Option<Provenance>,
    #[serde(default)]
    pub(crate) x_from_table: bool,
}

#[derive(Deserialize)]
pub(crate) struct ReplyAnswer {
    #[serde(rename = "type")]
    pub kind: QuestionKind,
    noul: Option<f64>,
    #[serde(default)]
    probabilities: IndexMap<String, f64>,
    x_explain: Option<Explained>,
}

#[derive(Deserialize)]
#[serde(untagged)]
enum Explained {
    Whole(Explanation),
    ByTag(IndexMap<String, Explanation>),
}

impl ReplyAnswer {
    /// One, or one for each tag. None where a head answered: that may score no candidate, or only
    /// some of the tags.
    fn explanations(&self) -> Option<Vec<&Explanation>> {
        match self.x_explain.as_ref()? {
            Explained::Whole(whole) => (!whole.candidates.is_empty()).then(|| vec![whole]),
            Explained::ByTag(all) => {
                (all.len() == self.probabilities.len()).then(|| all.values().collect())
            }
        }
    }

    /// The scores before any profile, if it has `explanations`.
    pub fn raw_scores(&self, keys: &[String]) -> Result<Option<RawScores>, &'static str> {
        match self.explanations().and(self.x_explain.as_ref()) {
            None => Ok(None),
            Some(Explained::Whole(whole)) => raw_scores(whole, keys).map(Some),
            Some(Explained::ByTag(all)) => {
                let (mut log_odds, yes_and_no) = (Vec::new(), Question::noul("").keys());
                for (key, explanation) in all {
                    let RawScores { scores, .. } = raw_scores(explanation, &yes_and_no)?;
                    log_odds.push((key, scores[0] - scores[1]));
                }
                let scores = in_key_order(log_odds.into_iter(), keys)?;
                Ok(Some(RawScores { scores, tokens_per_candidate: 1.0 }))
            }
        }
    }
}

impl Answers {
    /// Reads a saved response, which may be another server's or have been made from a table's cells.
    pub fn from_json(response: &Value) -> Result<Self, Error> {
        Self::deserialize(response)
            .map_err(|error| invalid(format!("it is not a response: {error}")))
    }

    /// Gives each question of the example that has no label the likeliest answer as one, and says
    /// whether there were any.
    pub fn pseudo_label(&self, example: &mut Example) -> Result<bool, Error> {
        let mut has_labelled = false;
        for ((id, question), label) in example.request.questions.iter().zip(&mut example.labels) {
            let Some(answer) = self.answers.get(id).filter(|_| label.is_none()) else { continue };
            if answer.kind != question.kind() {
                return Err(refusal(id, "has another type or other options than the question"));
            }
            let weights = weights(answer, &question.keys()).map_err(|it| refusal(id, it))?;
            has_labelled = true;
            *label = Some(match answer.kind {
                QuestionKind::Tags => Label::Tags(weights.iter().map(|&it| it >= YES).collect()),
                _ => Label::Position(first_mode(&weights)),
            });
        }
        Ok(has_labelled)
    }
}

impl From<&Response> for Answers {
    fn from(response: &Response) -> Self {
        Self {
            model: Some(response.model.clone()),
            answers: response.answers.iter().map(|(id, it)| (id.clone(), it.into())).collect(),
            x_explain: response.explain.clone(),
            x_from_table: false,
        }
    }
}

impl From<&Answer> for ReplyAnswer {
    fn from(answer: &Answer) -> Self {
        let mut x_explain = answer.explanation().cloned().map(Explained::Whole);
        let (kind, noul, probabilities) = match answer {
            Answer::Noul { noul, .. } => (QuestionKind::Noul, Some(*noul), None),
            Answer::Choice { probabilities, .. } => {
                (QuestionKind::Choice, None, Some(probabilities))
            }
            Answer::Score { probabilities, .. } => (QuestionKind::Score, None, Some(probabilities)),
            Answer::Tags { probabilities, explain, .. } => {
                x_explain = explain.clone().map(Explained::ByTag);
                (QuestionKind::Tags, None, Some(probabilities))
            }
            _ => (QuestionKind::Noul, None, None),
        };
        Self { kind, noul, probabilities: probabilities.cloned().unwrap_or_default(), x_explain }
    }
}

pub(crate) fn refusal(id: &str, problem: &str) -> Error {
    invalid(format!("its answer to {id:?} {problem}"))
}

pub(crate) fn weights(answer: &ReplyAnswer, keys: &[String]) -> Result<Vec<f64>, &'static str> {
    let weights = match answer.kind {
        QuestionKind::Noul => answer.noul.map(|p| vec![p, 1.0 - p]).ok_or("has no noul")?,
        _ => in_key_order(answer.probabilities.iter().map(|(key, p)| (key, *p)), keys)?,
    };
    let in_range = weights.iter().all(|weight| (0.0..=1.0).contains(weight));
    let is_one = (weights.iter().sum::<f64>() - 1.0).abs() <= SUM_TOLERANCE;
    if !in_range || !(is_one || answer.kind == QuestionKind::Tags) {
        return Err("has weights that are not shares of one");
    }
    Ok(weights)
}

fn raw_scores(explanation: &Explanation, keys: &[String]) -> Result<RawScores, &'static str> {
    let candidates = &explanation.candidates;
    let scores = candidates.iter().map(|c| (&c.key, c.score - c.prior.unwrap_or(0.0)));
    let scores = in_key_order(scores, keys)?;
    if scores.iter().any(|score| score.abs() > MAX_SCORE) {
        return Err("has a score that is no log-probability");
    }
    let tokens: usize = candidates.iter().map(|candidate| candidate.tokens.len().max(1)).sum();
    Ok(RawScores { scores, tokens_per_candidate: tokens as f64 / candidates.len() as f64 })
}

fn in_key_order<'a>(
    values: impl Iterator<Item = (&'a String, f64)>,
    keys: &[String],
) -> Result<Vec<f64>, &'static str> {
    let by_key: IndexMap<_, _> = values.collect();
    let ordered: Option<Vec<_>> = keys.iter().map(|key| by_key.get(key).copied()).collect();
    ordered.filter(|_| by_key.len() == keys.len()).ok_or("has other options than the question")
}
