//! What measuring needs of a response, and the checks that it answers an example's questions.

use indexmap::IndexMap;
use jet_core::{Answer, Error, Explanation, Provenance, Question, QuestionKind, Response};
use serde::Deserialize;
use serde_json::Value;

use crate::Example;
use crate::target::Target;
use crate::text::invalid;

/// Other servers round their probabilities.
const SUM_TOLERANCE: f64 = 0.02;
/// Far beyond any sum of real log-probabilities, and far below what overflows a fit.
const MAX_SCORE: f64 = 1e12;

/// One row's answers: a fresh [`Response`], or a saved one of any System One server.
#[derive(Deserialize)]
pub struct Answers {
    pub(crate) model: Option<String>,
    pub(crate) answers: IndexMap<String, Unchecked>,
    #[serde(rename = "x_explain")]
    pub(crate) provenance: Option<Provenance>,
    #[serde(rename = "x_from_table", default)]
    is_from_table: bool,
}

#[derive(Deserialize)]
pub(crate) struct Unchecked {
    #[serde(rename = "type")]
    kind: QuestionKind,
    noul: Option<f64>,
    probabilities: Option<IndexMap<String, f64>>,
    x_explain: Option<Explained>,
}

#[derive(Deserialize)]
#[serde(untagged)]
enum Explained {
    Whole(Explanation),
    ByTag(IndexMap<String, Explanation>),
}

/// An answer that fits its question. The lists are in the order of the question's keys.
#[derive(Debug)]
pub(crate) struct Checked {
    pub probabilities: Vec<f64>,
    /// Present if the answer was explained.
    pub raw: Option<RawScores>,
    /// A table holds only some of the probabilities, and the rest are made up.
    pub is_from_table: bool,
}

/// The scores before any profile.
#[derive(Debug, Clone)]
pub(crate) struct RawScores {
    pub scores: Vec<f64>,
    pub tokens_per_candidate: f64,
}

impl From<&Response> for Answers {
    fn from(response: &Response) -> Self {
        let unchecked = |answer: &Answer| {
            let x_explain = match answer {
                Answer::Tags { explain, .. } => explain.clone().map(Explained::ByTag),
                _ => answer.explanation().cloned().map(Explained::Whole),
            };
            let (noul, probabilities) = match answer {
                Answer::Noul { noul, .. } => (Some(*noul), None),
                Answer::Choice { probabilities, .. }
                | Answer::Score { probabilities, .. }
                | Answer::Tags { probabilities, .. } => (None, Some(probabilities.clone())),
                _ => (None, None),
            };
            Unchecked { kind: answer.kind(), noul, probabilities, x_explain }
        };
        Self {
            model: Some(response.model.clone()),
            answers: response.answers.iter().map(|(id, it)| (id.clone(), unchecked(it))).collect(),
            provenance: response.explain.clone(),
            is_from_table: false,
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
            if label.is_none() && self.answers.contains_key(id) {
                *label =
                    Some(Target::of(question).predict(&self.check(id, question)?.probabilities));
                has_labelled = true;
            }
        }
        Ok(has_labelled)
    }

    /// One for each of the example's questions.
    pub(crate) fn check_all(&self, example: &Example) -> Result<Vec<Checked>, Error> {
        example.request.questions.iter().map(|(id, question)| self.check(id, question)).collect()
    }

    fn check(&self, id: &str, question: &Question) -> Result<Checked, Error> {
        let refuse = |problem: &str| invalid(format!("its answer to {id:?} {problem}"));
        let answer = self.answers.get(id).ok_or_else(|| refuse("is missing"))?;
        if answer.kind != question.kind() {
            return Err(refuse(&format!("is a {}, not a {}", answer.kind, question.kind())));
        }
        let keys = question.keys();
        Ok(Checked {
            probabilities: answer.probabilities(&keys).map_err(refuse)?,
            raw: answer.raw_scores(&keys).transpose().map_err(refuse)?,
            is_from_table: self.is_from_table,
        })
    }
}

impl Unchecked {
    fn probabilities(&self, keys: &[String]) -> Result<Vec<f64>, &'static str> {
        let all = match self.kind {
            QuestionKind::Noul => self.noul.map(|p| vec![p, 1.0 - p]).ok_or("has no noul")?,
            _ => in_key_order(self.probabilities.iter().flatten().map(|(key, p)| (key, *p)), keys)?,
        };
        let in_range = all.iter().all(|probability| (0.0..=1.0).contains(probability));
        let is_one = (all.iter().sum::<f64>() - 1.0).abs() <= SUM_TOLERANCE;
        if !in_range || !(is_one || self.kind == QuestionKind::Tags) {
            return Err("has probabilities that are out of range or do not sum to one");
        }
        Ok(all)
    }

    /// None also where a head answered, which may score no candidate or only some of the tags.
    fn raw_scores(&self, keys: &[String]) -> Option<Result<RawScores, &'static str>> {
        let of_tags = |all: &IndexMap<String, Explanation>| {
            let mut log_odds = Vec::new();
            for (key, explanation) in all {
                let RawScores { scores, .. } = raw_scores(explanation, &Question::noul("").keys())?;
                log_odds.push((key, scores[0] - scores[1]));
            }
            Ok(RawScores { scores: in_key_order(log_odds, keys)?, tokens_per_candidate: 1.0 })
        };
        match self.x_explain.as_ref()? {
            Explained::Whole(whole) => {
                (!whole.candidates.is_empty()).then(|| raw_scores(whole, keys))
            }
            Explained::ByTag(all) => (all.len() == keys.len()).then(|| of_tags(all)),
        }
    }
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
    values: impl IntoIterator<Item = (&'a String, f64)>,
    keys: &[String],
) -> Result<Vec<f64>, &'static str> {
    let by_key = IndexMap::<_, _>::from_iter(values);
    let ordered: Option<Vec<_>> = keys.iter().map(|key| by_key.get(key).copied()).collect();
    ordered.filter(|_| by_key.len() == keys.len()).ok_or("has other options than the question")
}
