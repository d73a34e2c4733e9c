//! Joins examples with their responses, and checks that they belong together.

use jet_core::profile::Profile;
use jet_core::scoring::softmax;
use jet_core::{Error, Explanation, Provenance, Setting, Templates, failure};
use serde_json::Value;

use crate::Example;
use crate::decision::{Decision, excerpt, text_of};
use crate::error::invalid;
use crate::reply::{Reply, raw_scores, refusal, weights};

pub(crate) const STATE_EXCERPT: usize = 400;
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
        let request = &example.request;
        let id = request.request_id.as_ref().unwrap_or(&Value::Null);
        if response["request_id"] != *id {
            return Err(invalid(format!("its request_id is {}, not {id}", response["request_id"])));
        }
        let reply = Reply::read(response)?;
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
            let refuse = |problem: &str| refusal(id, problem);
            let answer = reply.answers.get(id).ok_or_else(|| refuse("is missing"))?;
            if answer.kind != question.kind() {
                return Err(refuse(&format!("is a {}, not a {}", answer.kind, question.kind())));
            }
            // A head that does not lean scores no candidate, and may stop before the question.
            let explained = answer.x_explain.as_ref().filter(|it| !it.candidates.is_empty());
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
