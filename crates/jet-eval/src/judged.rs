//! Joins examples with their responses, and checks that they belong together.

use indexmap::IndexMap;
use jet_core::profile::Profile;
use jet_core::scoring::softmax;
use jet_core::{Error, Explanation, Provenance, QuestionKind, Setting, Templates, failure};
use serde::Deserialize;
use serde_json::Value;

use crate::Example;
use crate::decision::{Decision, RawScores, excerpt, text_of};
use crate::error::invalid;

const STATE_EXCERPT: usize = 400;
const WORDS_SOUGHT: usize = 50;
/// Other servers round their weights.
const SUM_TOLERANCE: f64 = 0.02;
/// Far beyond any sum of real log-probabilities, and far below what overflows a fit.
const MAX_SCORE: f64 = 1e12;

/// Only what measuring needs of a response, so that any System One server's output will do.
#[derive(Deserialize)]
struct Reply {
    model: Option<String>,
    answers: IndexMap<String, ReplyAnswer>,
    x_explain: Option<Provenance>,
}

#[derive(Deserialize)]
struct ReplyAnswer {
    #[serde(rename = "type")]
    kind: QuestionKind,
    noul: Option<f64>,
    #[serde(default)]
    probabilities: IndexMap<String, f64>,
    x_explain: Option<Explanation>,
}

/// The decisions of one run.
#[derive(Debug, Default)]
pub struct Judged {
    pub(crate) decisions: Vec<Decision>,
    pub(crate) model: Option<String>,
    provenance: Option<Provenance>,
    /// How many rows got no answer. Reports show it beside the figures.
    pub failed: usize,
}

impl Judged {
    /// Adds an example with its successful response. An error means that the response is not
    /// this example's, or comes from another run than the earlier ones.
    pub fn add(&mut self, example: &Example, response: &Value) -> Result<(), Error> {
        let request = &example.request;
        let id = request.request_id.as_ref().unwrap_or(&Value::Null);
        if response["request_id"] != *id {
            return Err(invalid(format!("its request_id is {}, not {id}", response["request_id"])));
        }
        let reply = Reply::deserialize(response)
            .map_err(|error| invalid(format!("it is not a response: {error}")))?;
        if self.decisions.is_empty() {
            self.model.clone_from(&reply.model);
            self.provenance.clone_from(&reply.x_explain);
        } else if reply.model != self.model || reply.x_explain != self.provenance {
            return Err(invalid("its model or flags differ from those of the earlier answers"));
        }
        if let Some(extra) = reply.answers.keys().find(|id| !request.questions.contains_key(*id)) {
            return Err(invalid(format!("it answers {extra:?}, which the request does not ask")));
        }
        let state = excerpt(&text_of(&request.state), STATE_EXCERPT);
        // A custom template may leave the state out, or rewrite it.
        let shows_state = self.provenance.as_ref().is_some_and(|run| is_builtin(&run.templates));
        for ((id, question), &label) in request.questions.iter().zip(&example.labels) {
            let refuse = |problem: &str| invalid(format!("its answer to {id:?} {problem}"));
            let answer = reply.answers.get(id).ok_or_else(|| refuse("is missing"))?;
            if answer.kind != question.kind() {
                return Err(refuse(&format!("is a {}, not a {}", answer.kind, question.kind())));
            }
            let explained = answer.x_explain.as_ref();
            let is_other = |explained: &Explanation| {
                !mentions(&explained.prompt, &request.state)
                    || !mentions(&explained.prompt, question.instructions())
            };
            if shows_state && explained.is_some_and(is_other) {
                return Err(refuse("has a prompt with another state or question"));
            }
            let keys = question.keys();
            self.decisions.push(Decision {
                line: example.line,
                request_id: request.request_id.clone(),
                state: state.clone(),
                id: id.clone(),
                question: question.clone(),
                label,
                weights: weights(answer, &keys).map_err(refuse)?,
                raw: explained.map(|e| raw_scores(e, &keys)).transpose().map_err(refuse)?,
                keys,
            });
        }
        Ok(())
    }

    /// Replaces the weights with those that a run with `profile` would have given.
    pub fn apply(&mut self, profile: &Profile) -> Result<(), Error> {
        let run = self.provenance()?;
        profile.check_model(&run.model_sha256)?;
        let fitted_with = (profile.scoring(), profile.debias(), profile.templates());
        if fitted_with != (run.scoring, run.debias, &run.templates) {
            return Err(failure!(
                InvalidRequest,
                "the answers were scored with another template or scoring rule than the profile \
                 was fitted with, or differ from it in ",
                Setting::Debias,
                "; judge again with ",
                Setting::Calibration,
                " and ",
                Setting::Explain,
            ));
        }
        for decision in &mut self.decisions {
            let mut scores = decision.raw.as_ref().ok_or_else(unexplained)?.scores.clone();
            profile.adjust(&decision.question, &mut scores);
            decision.weights = softmax(&scores);
        }
        Ok(())
    }

    pub(crate) fn provenance(&self) -> Result<&Provenance, Error> {
        if self.decisions.is_empty() {
            return Err(invalid("no row was answered"));
        }
        self.provenance.as_ref().ok_or_else(unexplained)
    }
}

pub(crate) fn unexplained() -> Error {
    failure!(
        InvalidRequest,
        "a profile needs the scores behind the answers; judge with ",
        Setting::Explain
    )
}

fn is_builtin(templates: &Templates) -> bool {
    Templates::NAMES.iter().any(|name| Templates::builtin(name).as_ref() == Some(templates))
}

/// Whether the first words of each string in `value` are in `prompt`, however it is laid out.
/// This catches rows that were sorted or edited since, when they have no request_id.
fn mentions(prompt: &str, value: &Value) -> bool {
    match value {
        Value::String(text) => text
            .split(|c: char| !c.is_alphanumeric())
            .take(WORDS_SOUGHT)
            .all(|word| prompt.contains(word)),
        Value::Array(items) => items.iter().take(WORDS_SOUGHT).all(|item| mentions(prompt, item)),
        Value::Object(map) => map.values().take(WORDS_SOUGHT).all(|item| mentions(prompt, item)),
        _ => true,
    }
}

fn weights(answer: &ReplyAnswer, keys: &[String]) -> Result<Vec<f64>, &'static str> {
    let weights = match answer.kind {
        QuestionKind::Noul => answer.noul.map(|p| vec![p, 1.0 - p]).ok_or("has no noul")?,
        _ => in_key_order(answer.probabilities.iter().map(|(key, p)| (key, *p)), keys)?,
    };
    let in_range = weights.iter().all(|weight| (0.0..=1.0).contains(weight));
    if !in_range || (weights.iter().sum::<f64>() - 1.0).abs() > SUM_TOLERANCE {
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
