//! What scoring a task found, and its share of a response.

use crate::prompt::Task;
use crate::{Answer, Explanation, Question, ScoredCandidate, Scoring, Thought, Usage, scoring};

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

    /// Adds what the model read and wrote for its task to a response's usage.
    pub fn count(&self, task: &Task, usage: &mut Usage) {
        let more = task.closing.len() + task.second_cells();
        let text = (task.prompt.tokens().count() + more) as u64;
        let all = (task.prompt.cells() + more) as u64;
        usage.add(Usage {
            input_tokens: all,
            output_tokens: self.thought.as_ref().map_or(0, |it| it.tokens.len() as u64),
            text_input_tokens: Some(text),
            image_input_tokens: Some(all - text),
        });
    }

    /// If its task kept its text, explains the answer to a question, or to the tag at a position.
    pub fn explain(
        self,
        task: &Task,
        (question, tag): (&Question, Option<usize>),
        to: &mut Answer,
    ) {
        let Some((prompt, closing)) = &task.text else { return };
        let (thought, body) =
            self.thought.as_ref().map_or(("", &[][..]), |it| (&it.text, &it.tokens));
        let keys = if tag.is_some() { Question::noul("").keys() } else { question.keys() };
        let candidates = keys.into_iter().zip(&task.candidates).enumerate();
        let candidates = candidates.map(|(index, (key, candidate))| ScoredCandidate {
            key,
            text: candidate.text.clone(),
            tokens: candidate.tokens.clone(),
            score: scoring::score(self.rule, &self.logprobs[index]),
            prior: self.prior(index),
            logprobs: self.logprobs[index].clone(),
        });
        let explanation = Explanation {
            prompt: [prompt, thought, closing].concat(),
            prompt_tokens: task.prompt.tokens().chain([body, &task.closing].concat()).collect(),
            candidates: candidates.collect(),
            thinking: self.thought,
        };
        to.explain(tag, explanation);
    }
}
