//! What the `jet` command needs beyond the public API. It may change in any release.
#![allow(missing_docs)]

use jet_core::judge::ShouldStop;
use jet_core::{Error, Response};
use serde_json::{Value, json};

pub use crate::deciding::Thoughts;
pub use crate::inspect::{Inspection, devices, inspect};
pub use crate::prepare::{Prepared, Preparer};
use crate::wording::{digest, templates_digest};
use crate::{Engine, EngineConfig, Thinking, model_files};

/// Changes the model that is used where neither the user, a profile nor an output names one.
pub fn with_default_model(config: EngineConfig, name: &'static str) -> EngineConfig {
    match config.names_model() {
        true => config,
        false => EngineConfig { model: name.into(), default_model: Some(name), ..config },
    }
}

/// Takes what was left to the defaults from the run with this [`fingerprint`].
pub fn continuing(config: EngineConfig, fingerprint: Option<Value>) -> EngineConfig {
    EngineConfig { continues: fingerprint, ..config }
}

pub fn is_debiased(engine: &Engine) -> bool {
    engine.priors.is_some()
}

pub fn thoughts(engine: &Engine) -> Thoughts {
    engine.thoughts
}

pub fn preparer(engine: &Engine) -> Preparer {
    engine.preparer.clone()
}

/// Answers requests that this engine's preparer made, as one tree.
pub fn decide_prepared(
    engine: &mut Engine,
    batch: Vec<Prepared>,
    should_stop: ShouldStop,
) -> Vec<Result<Response, Error>> {
    engine.answer_each(&batch, should_stop)
}

/// The model and every setting that changes an output line by more than rounding.
pub fn fingerprint(engine: &Engine) -> Result<Value, Error> {
    let Engine { config, files, responder, .. } = engine;
    let wording = &responder.wording;
    let projector = files.projector.as_deref().map(model_files::sha256).transpose()?;
    let thinks = config.thinking != Thinking::Disabled;
    Ok(json!({
        "model": model_files::sha256(&files.model)?,
        "model-id": responder.model_id,
        "image-max-tokens": projector.as_ref().map(|_| config.image_token_cap()),
        "mmproj-path": projector,
        "template": templates_digest(&wording.templates),
        "scoring": wording.scoring,
        "debias": wording.debias.then_some(true),
        "calibration": wording.profile_json.as_deref().map(digest),
        "explain": config.explain,
        "thinking": config.thinking,
        "thinking-tokens": thinks.then_some(config.thinking_tokens),
        "thinking-below": config.thinking_below.filter(|_| config.thinking == Thinking::Unsure),
        "seed": thinks.then_some(config.seed),
        "kv-cache-type": config.kv_cache_type,
    }))
}
