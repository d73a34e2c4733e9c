//! What tells one engine's answers from another's. Saved sidecars hold it: only add to it.

use jet_core::Error;
use jet_models::ModelFiles;
use serde_json::{Value, json};

use crate::respond::Responder;
use crate::{EngineConfig, Thinking, model_files};

/// The model and every setting that changes an output line by more than rounding.
pub(crate) fn of(
    config: &EngineConfig,
    files: &ModelFiles,
    responder: &Responder,
) -> Result<Value, Error> {
    let setup = &responder.setup;
    let projector = files.projector.as_deref().map(model_files::sha256).transpose()?;
    let thinks = config.thinking != Thinking::Disabled;
    let mut fingerprint = json!({
        "model": model_files::sha256(&files.model)?,
        "model-id": responder.model_id,
        "image-max-tokens": projector.as_ref().map(|_| setup.image_tokens),
        "mmproj-path": projector,
        "template": setup.templates.digest(),
        "scoring": setup.scoring,
        "debias": setup.debias.then_some(true),
        "calibration": setup.profile_digest,
        "explain": config.explain,
        "thinking": config.thinking,
        "thinking-tokens": thinks.then_some(config.thinking_tokens),
        "thinking-below": config.thinking_below.filter(|_| config.thinking == Thinking::Unsure),
        "seed": thinks.then_some(config.seed),
        "kv-cache-type": config.kv_cache_type,
    });
    if let Some(tokens) = config.windows {
        fingerprint["windows"] = tokens.into();
    }
    Ok(fingerprint)
}
