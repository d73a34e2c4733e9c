//! What scoring a task found, and its share of a response.

use serde_json::Value;

use crate::hidden::Observation;
use crate::prompt::Task;
use crate::{
    Explanation, Provenance, Question, Response, ScoredCandidate, Scoring, Thought, Usage, scoring,
};

/// What scoring one task found.
#[derive(Debug, Clone, Default, PartialEq)]
pub struct Outcome {
    /// For each candidate, one value for each token. It is empty if only hidden states were read.
    pub logprobs: Vec<Vec<f64>>,
    pub thought: Option<Thought>,
    /// What debiasing takes from each candidate's score.
    pub priors: Option<Vec<f64>>,
    /// What scoring it alone would have had the model read.
    pub tokens_needed: usize,
    /// A vector for each feature that was read.
    pub hidden: Vec<Vec<f32>>,
}

impl Outcome {
    /// The candidates' scores, less any priors, and before any calibration.
    pub fn scores(&self, rule: Scoring) -> Vec<f64> {
        let score = |(index, logprobs): (usize, &Vec<f64>)| {
            scoring::score(rule, logprobs) - self.prior(index).unwrap_or(0.0)
        };
        self.logprobs.iter().enumerate().map(score).collect()
    }

    fn prior(&self, candidate: usize) -> Option<f64> {
        self.priors.as_ref().map(|priors| priors[candidate])
    }

    /// None unless the task kept its text.
    fn explain(self, task: &Task, question: &Question, rule: Scoring) -> Option<Explanation> {
        let (prompt, closing) = task.text.as_ref()?;
        let thought = self.thought.as_ref();
        let body = thought.map_or(&[][..], |thought| &thought.tokens);
        let candidates = question.keys().into_iter().zip(&task.candidates).enumerate();
        let candidates = candidates.map(|(index, (key, candidate))| ScoredCandidate {
            key,
            text: candidate.text.clone(),
            tokens: candidate.tokens.clone(),
            score: scoring::score(rule, &self.logprobs[index]),
            prior: self.prior(index),
            logprobs: self.logprobs[index].clone(),
        });
        Some(Explanation {
            prompt: [prompt.as_str(), thought.map_or("", |thought| &thought.text), closing]
                .concat(),
            prompt_tokens: task.prompt.tokens().chain([body, &task.closing].concat()).collect(),
            candidates: candidates.collect(),
            thinking: self.thought,
        })
    }
}

/// Builds one response, a question at a time.
pub struct ResponseBuilder(Response);

impl ResponseBuilder {
    /// With `counts_images`, the usage tells text from image tokens.
    pub fn new(request_id: Option<Value>, model: String, counts_images: bool) -> Self {
        let split = counts_images.then_some(0);
        let usage =
            Usage { text_input_tokens: split, image_input_tokens: split, ..Usage::default() };
        let (answers, observations) = Default::default();
        Self(Response { request_id, model, answers, usage, explain: None, observations })
    }

    /// Adds what learning needs of the next question.
    pub fn observe(&mut self, observation: Observation) {
        self.0.observations.push(observation);
    }

    /// Adds the answer that the outcome gives under `rule`, which has these weights.
    pub fn answer(
        &mut self,
        (id, question): (&String, &Question),
        task: &Task,
        outcome: Outcome,
        rule: Scoring,
        weights: &[f64],
    ) {
        let usage = &mut self.0.usage;
        let text = (task.prompt.tokens().count() + task.closing.len()) as u64;
        let all = (task.prompt.cells() + task.closing.len()) as u64;
        usage.input_tokens += all;
        usage.output_tokens += outcome.thought.as_ref().map_or(0, |t| t.tokens.len() as u64);
        usage.text_input_tokens = usage.text_input_tokens.map(|sum| sum + text);
        usage.image_input_tokens = usage.image_input_tokens.map(|sum| sum + all - text);

        let explanation = outcome.explain(task, question, rule);
        let answer = scoring::answer(question, weights, explanation);
        self.0.answers.insert(id.clone(), answer);
    }

    pub fn finish(self, explain: Option<Provenance>) -> Response {
        Response { explain, ..self.0 }
    }
}
