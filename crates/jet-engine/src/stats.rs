//! Counts of the work that an engine has done.

use jet_core::ThoughtEnd;
use jet_core::judge::{Judge, Outcome};
use jet_llama::LlamaRuntime;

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
    /// Passes through the model, each of which reads its weights.
    pub passes: u64,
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

/// The counts so far, with those from which the differences and shares of `Stats` are derived.
#[derive(Default)]
pub(crate) struct Totals {
    pub stats: Stats,
    /// With nothing shared between questions.
    tokens_needed: u64,
    layer_passes: u64,
    layer_passes_skipped: u64,
}

impl Totals {
    /// Takes over what a judge has had the model do since the last call.
    pub fn add_work(&mut self, judge: &mut Judge<LlamaRuntime>) {
        self.stats.tokens_evaluated += judge.take_tokens_evaluated();
        self.tokens_needed += judge.take_tokens_needed();
        let counts = judge.runtime().take_counts();
        self.stats.passes += counts.passes;
        self.layer_passes += counts.layer_passes;
        self.layer_passes_skipped += counts.layer_passes_skipped;
        self.stats.images_encoded += counts.images_encoded;
        self.stats.model_seconds += counts.model_time.as_secs_f64();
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
