//! Counts of the work that an engine has done.

use std::time::Duration;

use jet_core::ThoughtEnd;
use jet_core::judge::Outcome;

use crate::respond::Output;

/// What an engine has done since it was loaded.
#[derive(Debug, Clone, Copy, Default, PartialEq)]
#[non_exhaustive]
pub struct Stats {
    /// Questions answered.
    pub decisions: u64,
    /// Tokens and image embeddings really sent through the model.
    pub tokens_evaluated: u64,
    /// Tokens that questions needed, but found already evaluated.
    pub tokens_reused: u64,
    /// The share of the evaluated tokens' passes through a layer that a learned profile spared.
    pub layers_skipped: f64,
    /// The share of the model's matrix work that Jet's own CPU kernels did.
    pub kernel_share: f64,
    /// Images that went through the vision encoder.
    pub images_encoded: u64,
    /// Questions that were thought about.
    pub thoughts: u64,
    /// Those of them whose `thinking_tokens` ran out.
    pub thoughts_cut_short: u64,
    /// Batches begun.
    pub batches: u64,
    /// Submitted requests that are waiting for the model now.
    pub requests_waiting: u64,
    /// The time that loading took, any download included.
    pub load_seconds: f64,
    /// The time spent answering prepared requests.
    pub scoring_seconds: f64,
    /// The part of `scoring_seconds` that was spent inside llama.cpp.
    pub model_seconds: f64,
}

/// What one scorer has had the model do.
#[derive(Clone, Copy, Default)]
pub(crate) struct Effort {
    pub tokens_evaluated: u64,
    /// With nothing shared between questions.
    pub tokens_needed: u64,
    pub images_encoded: u64,
    pub layer_passes: u64,
    pub layer_passes_skipped: u64,
    pub model_time: Duration,
}

impl Effort {
    pub fn since(self, earlier: Self) -> Self {
        Self {
            tokens_evaluated: self.tokens_evaluated - earlier.tokens_evaluated,
            tokens_needed: self.tokens_needed - earlier.tokens_needed,
            images_encoded: self.images_encoded - earlier.images_encoded,
            layer_passes: self.layer_passes - earlier.layer_passes,
            layer_passes_skipped: self.layer_passes_skipped - earlier.layer_passes_skipped,
            model_time: self.model_time - earlier.model_time,
        }
    }
}

#[derive(Default)]
pub(crate) struct Totals {
    stats: Stats,
    tokens_needed: u64,
    layer_passes: u64,
    layer_passes_skipped: u64,
}

impl Totals {
    pub fn count_batch(&mut self) {
        self.stats.batches += 1;
    }

    pub fn add_effort(&mut self, effort: Effort, time: Duration) {
        self.tokens_needed += effort.tokens_needed;
        self.layer_passes += effort.layer_passes;
        self.layer_passes_skipped += effort.layer_passes_skipped;
        self.stats.tokens_evaluated += effort.tokens_evaluated;
        self.stats.images_encoded += effort.images_encoded;
        self.stats.model_seconds += effort.model_time.as_secs_f64();
        self.stats.scoring_seconds += time.as_secs_f64();
    }

    pub fn add_output(&mut self, Output { response, observations }: &Output) {
        self.stats.decisions += (response.answers.len() + observations.len()) as u64;
    }

    pub fn add_thoughts(&mut self, outcomes: &[Outcome]) {
        for thought in outcomes.iter().filter_map(|outcome| outcome.thought.as_ref()) {
            self.stats.thoughts += 1;
            self.stats.thoughts_cut_short += u64::from(thought.end == ThoughtEnd::Budget);
        }
    }

    pub fn stats(&self) -> Stats {
        let tokens_reused = self.tokens_needed.saturating_sub(self.stats.tokens_evaluated);
        let layers_skipped = self.layer_passes_skipped as f64 / self.layer_passes.max(1) as f64;
        Stats { tokens_reused, layers_skipped, ..self.stats }
    }
}
