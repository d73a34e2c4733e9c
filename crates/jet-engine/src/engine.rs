//! The engine that programs use.

use std::time::Instant;

use jet_core::judge::{Judge, ShouldStop};
use jet_core::{Error, Request, Response};
use jet_llama::LlamaRuntime;
use jet_models::ModelFiles;

use crate::deciding::{Deliberation, Thoughts};
use crate::prepare::{Prepared, Preparer};
use crate::priors::Priors;
use crate::respond::Responder;
use crate::{EngineConfig, Image, gallery};

/// How many tokens of `decide_batch`'s requests are prepared at a time, which bounds its memory.
const TOKENS_PER_TREE: usize = 8192;

/// A loaded model that answers requests, and keeps their shared prefixes cached.
///
/// A failed request leaves the engine fit for the next. An engine can move between threads.
pub struct Engine {
    pub(crate) judge: Judge<LlamaRuntime>,
    pub(crate) preparer: Preparer,
    pub(crate) responder: Responder,
    /// Present under `--debias`.
    pub(crate) priors: Option<Priors>,
    /// Present if the model is to think, and can.
    pub(crate) deliberation: Option<Deliberation>,
    pub(crate) thoughts: Thoughts,
    pub(crate) stats: Stats,
    pub(crate) files: ModelFiles,
    pub(crate) config: EngineConfig,
}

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
    /// Images that went through the vision encoder.
    pub images_encoded: u64,
    /// The time that loading took, any download included.
    pub load_seconds: f64,
    /// The time spent answering prepared requests.
    pub scoring_seconds: f64,
    /// The part of `scoring_seconds` that was spent inside llama.cpp.
    pub model_seconds: f64,
}

impl Engine {
    /// Loads the configured model, fetching it first if it is not cached.
    pub fn load(config: EngineConfig) -> Result<Self, Error> {
        crate::load::load(config)
    }

    /// Answers one request.
    pub fn decide(&mut self, request: &Request) -> Result<Response, Error> {
        self.decide_multimodal(request, &[])
    }

    /// Answers one request about images. The engine needs a projector: see
    /// [`EngineConfig::vision`](EngineConfig#structfield.vision).
    pub fn decide_multimodal(
        &mut self,
        request: &Request,
        images: &[Image],
    ) -> Result<Response, Error> {
        let prepared = self.preparer.prepare(request, images)?;
        self.answer_together(&[prepared], &|| false).map(|mut responses| responses.remove(0))
    }

    /// Answers many requests in shared batches, which is faster than one by one. Each result stands
    /// at its request's index.
    pub fn decide_batch(&mut self, requests: &[Request]) -> Vec<Result<Response, Error>> {
        let mut results = Vec::with_capacity(requests.len());
        while results.len() < requests.len() {
            let (mut ready, mut failures, mut tokens) = (Vec::new(), Vec::new(), 0);
            for (index, request) in requests.iter().enumerate().skip(results.len()) {
                match self.preparer.prepare(request, &[]) {
                    Ok(prepared) => {
                        tokens += prepared.tokens();
                        ready.push(prepared);
                    }
                    Err(error) => failures.push((index, error)),
                }
                if tokens >= TOKENS_PER_TREE {
                    break;
                }
            }
            results.extend(self.answer_each(&ready, &|| false));
            for (index, error) in failures {
                results.insert(index, Err(error));
            }
        }
        results
    }

    /// The `model` of this engine's responses.
    pub fn model_id(&self) -> &str {
        &self.responder.model_id
    }

    /// Whether a projector is loaded, so that requests may have images.
    pub fn takes_images(&self) -> bool {
        self.responder.counts_images
    }

    /// The work done so far.
    pub fn stats(&self) -> Stats {
        Stats {
            tokens_evaluated: self.judge.tokens_evaluated(),
            tokens_reused: self.judge.tokens_reused(),
            images_encoded: self.judge.runtime().images_encoded(),
            model_seconds: self.judge.runtime().model_time().as_secs_f64(),
            ..self.stats
        }
    }

    /// Answers the requests as one tree. If that fails each is tried alone, so that one request's
    /// fault is not its neighbours'.
    pub(crate) fn answer_each(
        &mut self,
        batch: &[Prepared],
        stop: ShouldStop,
    ) -> Vec<Result<Response, Error>> {
        match self.answer_together(batch, stop) {
            Ok(responses) => responses.into_iter().map(Ok).collect(),
            Err(error) if batch.len() == 1 || stop() => vec![Err(error); batch.len()],
            Err(_) => batch.chunks(1).flat_map(|one| self.answer_each(one, stop)).collect(),
        }
    }

    fn answer_together(
        &mut self,
        batch: &[Prepared],
        stop: ShouldStop,
    ) -> Result<Vec<Response>, Error> {
        let started = Instant::now();
        let pictures = batch.iter().flat_map(|prepared| prepared.pictures.clone()).collect();
        gallery::show(self.judge.runtime_mut(), pictures);
        let responses = self.outcomes(batch, stop).map(|outcomes| {
            self.stats.decisions += outcomes.len() as u64;
            let mut outcomes = outcomes.into_iter();
            batch.iter().map(|prepared| self.responder.respond(prepared, &mut outcomes)).collect()
        });
        self.stats.scoring_seconds += started.elapsed().as_secs_f64();
        responses
    }
}

impl std::fmt::Debug for Engine {
    fn fmt(&self, formatter: &mut std::fmt::Formatter<'_>) -> std::fmt::Result {
        formatter.debug_struct("Engine").field("model", &self.model_id()).finish_non_exhaustive()
    }
}
