//! What the `jet` command needs beyond the public API. It may change in any release.
#![allow(missing_docs)]

use jet_core::judge::ShouldStop;
use jet_core::{Error, Response};
use serde_json::{Value, json};
use sha2::{Digest, Sha256};

pub use crate::inspect::{Inspection, devices, inspect};
pub use crate::prepare::{Prepared, Preparer};
use crate::{Engine, Thinking, model_files};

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
    let digest = |text: &str| hex::encode(Sha256::digest(text));
    let projector = files.projector.as_deref().map(model_files::sha256).transpose()?;
    let thinks = config.thinking != Thinking::Disabled;
    Ok(json!({
        "model": model_files::sha256(&files.model)?,
        "model-id": responder.model_id,
        "image-max-tokens": projector.as_ref().map(|_| config.image_token_cap()),
        "mmproj-path": projector,
        "template": digest(&json!(wording.templates).to_string()),
        "scoring": wording.scoring,
        "calibration": wording.profile_json.as_deref().map(digest),
        "explain": config.explain,
        "thinking": config.thinking,
        "thinking-tokens": thinks.then_some(config.thinking_tokens),
        "seed": thinks.then_some(config.seed),
        "kv-cache-type": config.kv_cache_type,
    }))
}
