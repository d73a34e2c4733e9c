//! What scoring a task found, and its share of a response.

use serde_json::Value;

use crate::hidden::Observation;
use crate::prompt::Task;
use crate::{
    Answer, Explanation, Provenance, Question, Response, ScoredCandidate, Scoring, Thought, Usage,
    scoring,
};

/// What scoring one task found.
#[derive(Debug, Clone, Default, PartialEq)]
pub struct Outcome {
    /// For each candidate, one value for each token. It is empty if only hidden states were read.
    pub logprobs: Vec<Vec<f64>>,
    /// What makes scores of them.
    pub rule: Scoring,
    pub thought: Option<Thought>,
    /// What debiasing, or the allowance for tags and windows, takes from each candidate's score.
    pub priors: Option<Vec<f64>>,
    /// What scoring it alone would have had the model read.
    pub tokens_needed: usize,
    /// A vector for each feature that was read.
    pub hidden: Vec<Vec<f32>>,
}

impl Outcome {
    /// The candidates' scores, less any priors, and before any calibration.
    pub fn scores(&self) -> Vec<f64> {
        let score = |(index, logprobs): (usize, &Vec<f64>)| {
            scoring::score(self.rule, logprobs) - self.prior(index).unwrap_or(0.0)
        };
        self.logprobs.iter().enumerate().map(score).collect()
    }

    fn prior(&self, candidate: usize) -> Option<f64> {
        self.priors.as_ref().map(|priors| priors[candidate])
    }

    /// None unless the task kept its text.
    fn explain(self, task: &Task, question: &Question) -> Option<Explanation> {
        let (prompt, closing) = task.text.as_ref()?;
        let thought = self.thought.as_ref();
        let body = thought.map_or(&[][..], |thought| &thought.tokens);
        let candidates = question.keys().into_iter().zip(&task.candidates).enumerate();
        let candidates = candidates.map(|(index, (key, candidate))| ScoredCandidate {
            key,
            text: candidate.text.clone(),
            tokens: candidate.tokens.clone(),
            score: scoring::score(self.rule, &self.logprobs[index]),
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
        Self(Response {
            request_id,
            model,
            answers,
            usage,
            span_field: None,
            explain: None,
            observations,
        })
    }

    /// Adds what learning needs of the next question.
    pub fn observe(&mut self, observation: Observation) {
        self.0.observations.push(observation);
    }

    /// Adds the answer that has these weights.
    pub fn answer(
        &mut self,
        (id, question): (&String, &Question),
        task: &Task,
        outcome: Outcome,
        weights: &[f64],
    ) {
        self.count(task, &outcome);
        let explanation = outcome.explain(task, question);
        self.0.answers.insert(id.clone(), scoring::answer(question, weights, explanation));
    }

    /// The same for tags. An outcome with no tag's position is that of their hidden states.
    pub fn answer_tags<'a>(
        &mut self,
        (id, question): (&String, &Question),
        outcomes: impl Iterator<Item = (Option<usize>, &'a Task, Outcome)>,
        weights: &[f64],
    ) {
        let mut answer = scoring::answer(question, weights, None);
        let Answer::Tags { explain, .. } = &mut answer else { return };
        let (keys, yes_or_no) = (question.keys(), Question::noul(Value::Null));
        for (tag, task, outcome) in outcomes {
            self.count(task, &outcome);
            if let Some((tag, explanation)) = tag.zip(outcome.explain(task, &yes_or_no)) {
                explain.get_or_insert_default().insert(keys[tag].clone(), explanation);
            }
        }
        self.0.answers.insert(id.clone(), answer);
    }

    fn count(&mut self, task: &Task, outcome: &Outcome) {
        let text = (task.prompt.tokens().count() + task.closing.len()) as u64;
        let all = (task.prompt.cells() + task.closing.len()) as u64;
        self.0.usage.add(Usage {
            input_tokens: all,
            output_tokens: outcome.thought.as_ref().map_or(0, |it| it.tokens.len() as u64),
            text_input_tokens: Some(text),
            image_input_tokens: Some(all - text),
        });
    }

    pub fn finish(self, explain: Option<Provenance>) -> Response {
        Response { explain, ..self.0 }
    }
}
