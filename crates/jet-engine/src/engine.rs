//! The engine that programs use.

use std::sync::Arc;
use std::time::Instant;

use jet_core::hidden::{Feature, Observation, Observing};
use jet_core::profile::Cascade;
use jet_core::{Error, Fingerprint, Image, Provenance, Request, Response};
use serde_json::{Value, json};

use crate::pipeline::Pipeline;
use crate::route::Route;
use crate::scheduler::{Worker, open_channel};
use crate::{Batching, EngineConfig, Responses, Settings, Stats, Submitter, fingerprint};

/// A loaded model that answers requests, and keeps their shared prefixes cached.
///
/// The model runs on a thread of its own. Threads can share an engine through
/// [`channel`](Self::channel). A failed request leaves the engine fit for the next.
///
/// On macOS, drop it and its [`Responses`] before the process exits: llama.cpp's Metal backend aborts
/// on an exit with a model loaded.
#[derive(derive_more::Debug)]
#[debug("Engine {{ model: {:?}, .. }}", pipeline.model_id)]
pub struct Engine {
    worker: Arc<Worker>,
    pipeline: Arc<Pipeline>,
    /// As it was given.
    config: EngineConfig,
    load_seconds: f64,
}

impl Engine {
    /// Loads the configured model, fetching it first if it is not cached.
    pub fn load(mut config: EngineConfig) -> Result<Self, Error> {
        let started = Instant::now();
        let pipeline = Arc::new(Pipeline::load(config.clone())?);
        let worker = Arc::new(Worker::start(pipeline.clone())?);
        config.loaded = Some((config.model_choice(), pipeline.loaded.clone()));
        Ok(Self { worker, pipeline, config, load_seconds: started.elapsed().as_secs_f64() })
    }

    /// This engine's settings. An engine that is loaded from them shares this one's model and threads,
    /// unless they are changed to choose another model or device. So one model in memory can serve
    /// several profiles or templates. The settings keep the model loaded.
    ///
    /// ```no_run
    /// # use jet_engine::{Engine, EngineConfig, Profile};
    /// let plain = Engine::load(EngineConfig::auto())?;
    /// let profile = Profile::from_json(&std::fs::read_to_string("profile.json")?)?;
    /// let learned = Engine::load(plain.config().profile(profile))?;
    /// # Ok::<(), jet_engine::Error>(())
    /// ```
    pub fn config(&self) -> EngineConfig {
        self.config.clone()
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
        let (mut submitter, mut responses) = self.channel(Batching::eager());
        submitter.submit_multimodal(request, images);
        responses.next().expect("nobody else can cancel this channel")
    }

    /// Answers many requests in shared batches, which is faster than one by one. Each result stands
    /// at its request's index.
    pub fn decide_batch(&mut self, requests: &[Request]) -> Vec<Result<Response, Error>> {
        let (mut submitter, mut responses) = self.channel(Batching::full());
        let mut results = Vec::with_capacity(requests.len());
        for request in requests {
            while !submitter.has_room() {
                results.extend(responses.next());
            }
            submitter.submit(request);
        }
        drop(submitter);
        results.extend(responses);
        results
    }

    /// Opens a channel: requests go in at one end, and their responses come out of the other in
    /// order. Channels share the model in turns, and a small request preempts another channel's
    /// large one. A channel costs next to nothing, so use one for all that is cancelled together.
    ///
    /// ```no_run
    /// # use jet_engine::{Batching, Engine, EngineConfig, Question, Request};
    /// let engine = Engine::load(EngineConfig::auto())?;
    /// let (mut submitter, responses) = engine.channel(Batching::eager());
    /// std::thread::spawn(move || {
    ///     for line in std::io::stdin().lines().map_while(Result::ok) {
    ///         submitter.submit(&Request::new(line).question("spam", Question::noul("Is it spam?")));
    ///         if !submitter.wait_for_room() {
    ///             break;
    ///         }
    ///     }
    /// });
    /// for response in responses {
    ///     println!("{:?}", response?.answers["spam"]);
    /// }
    /// # Ok::<(), jet_engine::Error>(())
    /// ```
    pub fn channel(&self, batching: Batching) -> (Submitter, Responses) {
        self.channel_through(batching, self.cascade().filter(|it| it.wanted.is_none()))
    }

    /// That of its profile.
    #[doc(hidden)]
    pub fn cascade(&self) -> Option<Arc<Cascade>> {
        self.pipeline.profile()?.cascade.clone()
    }

    /// A channel whose requests go first to this `cascade`, or to none, whatever the profile has.
    #[doc(hidden)]
    pub fn channel_through(
        &self,
        batching: Batching,
        cascade: Option<Arc<Cascade>>,
    ) -> (Submitter, Responses) {
        let route = cascade.map_or(Route::Model, Route::Cascade);
        open_channel(self.worker.clone(), batching, route, |output| output.response)
    }

    /// A channel that gives what learning reads of each question, in place of its answer. The engine
    /// must explain, so that no candidate is pruned, and have no profile and no windows.
    #[doc(hidden)]
    pub fn observe(&self, observing: Observing) -> (Submitter, Responses<Vec<Observation>>) {
        let route = Route::Observed(observing);
        open_channel(self.worker.clone(), Batching::full(), route, |it| it.observations)
    }

    /// The same, with each request's usual response in its first observation. The engine must have no
    /// heads and no windows.
    #[doc(hidden)]
    pub fn observe_answering(
        &self,
        features: Arc<[Feature]>,
    ) -> (Submitter, Responses<Vec<Observation>>) {
        let route = Route::Observed(Observing { needs_zero_shot: true, features: Some(features) });
        open_channel(self.worker.clone(), Batching::full(), route, |mut output| {
            output.observations[0].response = Some(output.response);
            output.observations
        })
    }

    /// How many layers its model has.
    #[doc(hidden)]
    pub fn layers(&self) -> usize {
        self.pipeline.layers()
    }

    /// The `model` of this engine's responses.
    pub fn model_id(&self) -> &str {
        &self.pipeline.model_id
    }

    /// Whether a projector is loaded, so that requests may have images.
    pub fn takes_images(&self) -> bool {
        self.pipeline.images.is_some()
    }

    /// Whether options' priors are removed, as the configuration or its profile asks.
    pub fn is_debiased(&self) -> bool {
        self.pipeline.setup.config.debias
    }

    /// A JSON object that differs between two engines whose answers may differ by more than
    /// rounding. Store it beside answers that may be continued later. It hashes the model's files.
    pub fn fingerprint(&self) -> Result<Value, Error> {
        self.typed_fingerprint().map(|fingerprint| json!(fingerprint))
    }

    /// The `fingerprint` before it becomes JSON. Resuming and `learn`'s cache compare it.
    #[doc(hidden)]
    pub fn typed_fingerprint(&self) -> Result<Fingerprint, Error> {
        fingerprint::of(&self.pipeline)
    }

    /// The model and the whole templates, which a new profile records.
    #[doc(hidden)]
    pub fn provenance(&self) -> Result<Provenance, Error> {
        self.pipeline.setup.provenance(&self.pipeline.loaded.files)
    }

    #[doc(hidden)]
    pub fn settings(&self) -> Settings {
        Settings::of(&self.pipeline)
    }

    /// The work done so far.
    pub fn stats(&self) -> Stats {
        let kernel_share = self.pipeline.loaded.model.kernel_share();
        Stats { load_seconds: self.load_seconds, kernel_share, ..self.worker.stats() }
    }
}
