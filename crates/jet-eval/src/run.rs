//! Joins examples with their responses, and checks that those answer their questions.

use std::sync::Arc;

use jet_core::profile::Profile;
use jet_core::{Error, Provenance, Scoring, Setting, failure, scoring};
use serde_json::Value;

use crate::Example;
use crate::answers::{Answers, refusal, weights};
use crate::decision::{Decision, Origin, RawScores};
use crate::error::invalid;

/// The decisions of one run.
#[derive(Debug, Default)]
pub struct Run {
    pub(crate) decisions: Vec<Decision>,
    /// By each decision's `group`. There are none if the copies have been found already.
    pub(crate) states: Vec<Value>,
    pub(crate) model: Option<String>,
    pub(crate) provenance: Option<Provenance>,
    /// How many rows got no answer. Reports show it beside the figures.
    pub failed: usize,
}

impl Run {
    /// Adds an example with its successful response. An error means that the response is not
    /// this example's, or comes from another run than the earlier ones.
    pub fn add(&mut self, example: &Example, reply: &Answers) -> Result<(), Error> {
        if self.decisions.is_empty() {
            self.model.clone_from(&reply.model);
            self.provenance.clone_from(&reply.x_explain);
        } else if reply.model != self.model || !is_same_run(&reply.x_explain, &self.provenance) {
            return Err(invalid("its model or flags differ from those of the earlier answers"));
        }
        let questions = &example.request.questions;
        if let Some(extra) = reply.answers.keys().find(|id| !questions.contains_key(*id)) {
            return Err(invalid(format!("it answers {extra:?}, which the request does not ask")));
        }
        self.decisions.extend(decisions(example, reply, self.states.len())?);
        self.states.push(example.request.state.clone());
        Ok(())
    }

    /// Gives the example that was added last its response in another run, which may have worded the
    /// questions otherwise, or have asked more of them.
    pub fn add_baseline(&mut self, example: &Example, answers: &Answers) -> Result<(), Error> {
        let rivals = decisions(example, answers, 0)?;
        let own = self.decisions.iter_mut().rev();
        for (own, rival) in own.zip(rivals.into_iter().rev()) {
            (own.rival, own.is_rival_from_table) = (Some(rival.weights), rival.is_from_table);
        }
        Ok(())
    }

    /// Takes unexplained answers to be those of this run, which had no profile. Their weights then
    /// give back their scores, but for a constant that changes no weight.
    pub fn assume_provenance(&mut self, run: &Provenance) {
        // Pruning leaves light candidates with weights that a profile must not raise.
        let was_pruned = self.rules(run.scoring_setting()).any(|it| it == Scoring::Constrained);
        if self.provenance.is_some() || was_pruned {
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

    /// The rule that each decision gets under this setting.
    fn rules(&self, setting: Scoring) -> impl Iterator<Item = Scoring> {
        self.decisions.iter().map(move |it| setting.rule(it.question.is_long_list()))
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
        run.conditions.iter().try_for_each(|it| profile.check_conditions(it))?;
        let has_same_rules = self.rules(profile.scoring()).eq(self.rules(run.scoring_setting()));
        if !has_same_rules
            || (profile.debias(), profile.templates()) != (run.debias, &run.templates)
        {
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

/// A run that was resumed may have begun before responses gave their conditions.
fn is_same_run(one: &Option<Provenance>, other: &Option<Provenance>) -> bool {
    if one == other {
        return true;
    }
    let (Some(one), Some(other)) = (one, other) else { return false };
    let mut completed = [one, other].map(Clone::clone);
    let known = one.conditions.as_ref().or(other.conditions.as_ref());
    completed.iter_mut().for_each(|run| run.conditions = run.conditions.take().or(known.cloned()));
    completed[0] == completed[1]
}

fn decisions(example: &Example, reply: &Answers, group: usize) -> Result<Vec<Decision>, Error> {
    let Example { request, labels, .. } = example;
    let origin = Origin { name: &example.name(), group, state: &request.state };
    let mut all = Vec::new();
    for ((id, question), label) in request.questions.iter().zip(labels) {
        let refuse = |problem: &str| refusal(id, problem);
        let answer = reply.answers.get(id).ok_or_else(|| refuse("is missing"))?;
        if answer.kind != question.kind() {
            return Err(refuse(&format!("is a {}, not a {}", answer.kind, question.kind())));
        }
        let keys = question.keys();
        let (weights, raw) =
            (weights(answer, &keys).map_err(refuse)?, answer.raw_scores(&keys).map_err(refuse)?);
        let asked = (id.as_str(), Arc::new(question.clone()));
        all.extend(Decision::of_answer(origin, asked, label.as_ref(), weights, raw));
    }
    all.iter_mut().for_each(|decision| decision.is_from_table = reply.x_from_table);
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
