//! What tells one engine's answers from another's. Saved sidecars hold it: only add to it.

use std::num::NonZeroU32;

use jet_core::{Conditions, Error, Provenance};
use jet_models::ModelFiles;
use serde_json::{Value, json};

use crate::respond::Responder;
use crate::scoring_setup::{ScoringSetup, thinking_of};
use crate::{EngineConfig, Thinking, model_files};

/// The model and every setting that changes an output line by more than rounding.
pub(crate) fn of(
    config: &EngineConfig,
    files: &ModelFiles,
    responder: &Responder,
) -> Result<Value, Error> {
    let setup = &responder.setup;
    let conditions = conditions(config, files, setup)?;
    let mut fingerprint = json!({
        "model": model_files::sha256_of_model(files)?,
        "model-id": responder.model_id,
        "image-max-tokens": conditions.image_max_tokens,
        "mmproj-path": conditions.projector_sha256,
        "template": setup.templates.digest(),
        "scoring": setup.scoring,
        "debias": setup.debias.then_some(true),
        "calibration": setup.profile_digest,
        "explain": config.explain,
        "thinking": config.thinking,
        "thinking-tokens": conditions.thinking_tokens,
        "thinking-below": conditions.thinking_below,
        "seed": (config.thinking != Thinking::Disabled).then_some(config.seed),
        "kv-cache-type": config.kv_cache_type,
    });
    if let Some(tokens) = config.windows {
        fingerprint["windows"] = tokens.into();
    }
    Ok(fingerprint)
}

pub(crate) fn conditions(
    config: &EngineConfig,
    files: &ModelFiles,
    setup: &ScoringSetup,
) -> Result<Conditions, Error> {
    let projector = files.projector.as_deref();
    Ok(Conditions {
        projector_sha256: projector.map(model_files::sha256).transpose()?,
        image_max_tokens: projector.and(NonZeroU32::new(setup.image_tokens as u32)),
        ..thinking_of(config)
    })
}

pub(crate) fn provenance(
    config: &EngineConfig,
    files: &ModelFiles,
    setup: &ScoringSetup,
) -> Result<Provenance, Error> {
    let (model, templates) = (model_files::sha256_of_model(files)?, setup.templates.clone());
    let mut provenance = Provenance::new(model, setup.scoring, setup.debias, templates);
    provenance.conditions = Some(conditions(config, files, setup)?);
    Ok(provenance)
}
