//! Describes an engine for the files that its answers go into.

use std::num::NonZeroU32;

use jet_core::{Conditions, Error, Fingerprint, Provenance};
use jet_models::ModelFiles;

use crate::respond::Responder;
use crate::scoring_setup::{ScoringSetup, thinking_of};
use crate::{EngineConfig, Thinking, model_files};

pub(crate) fn of(
    config: &EngineConfig,
    files: &ModelFiles,
    responder: &Responder,
) -> Result<Fingerprint, Error> {
    let setup = &responder.setup;
    let conditions = conditions(config, files, setup)?;
    Ok(Fingerprint {
        model_sha256: model_files::sha256_of_model(files)?,
        model_id: responder.model_id.clone(),
        image_max_tokens: conditions.image_max_tokens,
        projector_sha256: conditions.projector_sha256,
        templates_sha256: setup.templates.digest(),
        scoring: setup.scoring,
        debias: setup.debias.then_some(true),
        profile_sha256: setup.profile.as_ref().map(|profile| profile.sha256()),
        explain: config.explain,
        thinking: config.thinking,
        thinking_tokens: conditions.thinking_tokens,
        thinking_below: conditions.thinking_below,
        seed: (config.thinking != Thinking::Disabled).then_some(config.seed),
        kv_cache_type: config.kv_cache_type.to_string(),
        windows: config.windows,
        unknown: Default::default(),
    })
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
