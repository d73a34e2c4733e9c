//! What scoring a task found, and its share of a response.

use serde_json::Value;

use crate::prompt::Task;
use crate::{
    Explanation, Provenance, Question, Response, ScoredCandidate, Scoring, Thought, Usage, scoring,
    tags,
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
        let answers = Default::default();
        Self(Response { request_id, model, answers, usage, span_field: None, explain: None })
    }

    /// Adds the answer with these probabilities. `asked` is what the model read for it, each with the
    /// position of the tag that it asked about.
    pub fn answer<'a>(
        &mut self,
        (id, question): (&String, &Question),
        asked: impl Iterator<Item = (Option<usize>, &'a Task, Outcome)>,
        probabilities: &[f64],
    ) {
        let (mut answer, of_tag) =
            (scoring::answer(question, probabilities, None), Question::noul(Value::Null));
        for (tag, task, outcome) in asked {
            self.count(task, &outcome);
            if let Some(explanation) = outcome.explain(task, tag.map_or(question, |_| &of_tag)) {
                tags::explain(&mut answer, tag, explanation);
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
