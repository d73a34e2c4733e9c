//! Joins examples with their responses, and checks that they belong together.

use std::sync::Arc;

use jet_core::profile::Profile;
use jet_core::{Error, Explanation, Provenance, Setting, Templates, failure, scoring};
use serde_json::Value;

use crate::Example;
use crate::decision::{Decision, Origin, RawScores, text_of};
use crate::error::invalid;
use crate::reply::{Reply, refusal, weights};

const WORDS_SOUGHT: usize = 50;

/// The decisions of one run.
#[derive(Debug, Default)]
pub struct Judged {
    pub(crate) decisions: Vec<Decision>,
    pub(crate) model: Option<String>,
    pub(crate) provenance: Option<Provenance>,
    /// How many rows got no answer. Reports show it beside the figures.
    pub failed: usize,
}

impl Judged {
    /// Adds an example with its successful response. An error means that the response is not
    /// this example's, or comes from another run than the earlier ones.
    pub fn add(&mut self, example: &Example, response: &Value) -> Result<(), Error> {
        let reply = read(example, response)?;
        if self.decisions.is_empty() {
            self.model.clone_from(&reply.model);
            self.provenance.clone_from(&reply.x_explain);
        } else if reply.model != self.model || reply.x_explain != self.provenance {
            return Err(invalid("its model or flags differ from those of the earlier answers"));
        }
        let questions = &example.request.questions;
        if let Some(extra) = reply.answers.keys().find(|id| !questions.contains_key(*id)) {
            return Err(invalid(format!("it answers {extra:?}, which the request does not ask")));
        }
        self.decisions.extend(decisions(example, &reply, true)?);
        Ok(())
    }

    /// Gives the example that was added last its response in another run, which may have worded the
    /// questions otherwise, or have asked more of them.
    pub fn add_rival(&mut self, example: &Example, response: &Value) -> Result<(), Error> {
        let rivals = decisions(example, &read(example, response)?, false)?;
        let own = self.decisions.iter_mut().rev();
        own.zip(rivals.into_iter().rev()).for_each(|(own, rival)| own.rival = Some(rival.weights));
        Ok(())
    }

    /// Takes unexplained answers to be those of this run, which had no profile. Their weights then
    /// give back their scores, but for a constant that changes no weight.
    pub fn assume_plain(&mut self, run: &Provenance) {
        if self.provenance.is_some() {
            return;
        }
        self.provenance = Some(run.clone());
        for Decision { tag, weights, raw, .. } in &mut self.decisions {
            let mut scores: Vec<_> =
                weights.iter().map(|it| it.max(f64::MIN_POSITIVE).ln()).collect();
            if tag.is_some() {
                scores = vec![scores[0] - scores[1], 0.0];
            }
            *raw = Some(RawScores { scores, tokens_per_candidate: 1.0 });
        }
    }

    /// Those of each answer, in the order of its question's keys.
    pub(crate) fn weights(&self) -> impl Iterator<Item = Vec<f64>> {
        self.decisions
            .chunk_by(|_, next| !next.begins_answer())
            .map(|answer| answer.iter().flat_map(|it| it.of_keys(&it.weights)).copied().collect())
    }

    /// Replaces the weights with those that a run with `profile` would have given.
    pub fn apply(&mut self, profile: &Profile) -> Result<(), Error> {
        if let Some(Decision { id, .. }) =
            self.decisions.iter().find(|decision| profile.head(&decision.question).is_some())
        {
            return Err(failure!(
                InvalidRequest,
                "it answers {id:?} from the model's hidden states, which saved answers do not \
                 hold; run the model, or leave out ",
                Setting::Calibration,
                " if they were judged with it",
            ));
        }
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
        for answer in self.decisions.chunk_by_mut(|_, next| !next.begins_answer()) {
            let mut scores = Vec::new();
            for decision in &*answer {
                scores.extend(
                    decision.of_keys(&decision.raw.as_ref().ok_or_else(unexplained)?.scores),
                );
            }
            profile.adjust(&answer[0].question, &mut scores);
            let weights = scoring::weights(&answer[0].question, &scores);
            for decision in answer {
                decision.weights = match decision.tag {
                    Some(tag) => vec![weights[tag], 1.0 - weights[tag]],
                    None => weights.clone(),
                };
            }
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

fn read(example: &Example, response: &Value) -> Result<Reply, Error> {
    let (id, found) =
        (example.request.request_id.as_ref().unwrap_or(&Value::Null), &response["request_id"]);
    // A table gives as text the id that JSON may give as a number.
    if text_of(found) != text_of(id) {
        return Err(invalid(format!("its request_id is {found}, not {id}")));
    }
    Reply::read(response)
}

fn decisions(
    example: &Example,
    reply: &Reply,
    has_same_wording: bool,
) -> Result<Vec<Decision>, Error> {
    let Example { line, request, labels } = example;
    let origin = Origin { line: *line, request_id: &request.request_id, state: &request.state };
    // A custom template may leave the state out, or rewrite it.
    let shows_state = reply.x_explain.as_ref().is_some_and(|run| is_builtin(&run.templates));
    let mut all = Vec::new();
    for ((id, question), label) in request.questions.iter().zip(labels) {
        let refuse = |problem: &str| refusal(id, problem);
        let answer = reply.answers.get(id).ok_or_else(|| refuse("is missing"))?;
        if answer.kind != question.kind() {
            return Err(refuse(&format!("is a {}, not a {}", answer.kind, question.kind())));
        }
        let is_own = |Explanation { prompt, .. }: &&Explanation| {
            (answer.x_span.is_some() || mentions(prompt, &request.state))
                && (!has_same_wording || mentions(prompt, question.instructions()))
        };
        if shows_state && !answer.explanations().iter().flatten().take(1).all(is_own) {
            return Err(refuse("has a prompt with another state or question"));
        }
        let keys = question.keys();
        let (weights, raw) =
            (weights(answer, &keys).map_err(refuse)?, answer.raw_scores(&keys).map_err(refuse)?);
        let asked = (id.as_str(), Arc::new(question.clone()));
        all.extend(Decision::of_answer(origin, asked, label.as_ref(), weights, raw));
    }
    Ok(all)
}

pub(crate) fn unexplained() -> Error {
    failure!(
        InvalidRequest,
        "a profile needs the scores behind the answers; judge with ",
        Setting::Explain,
        ", and with no learned profile",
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
