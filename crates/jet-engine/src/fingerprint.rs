//! Describes an engine for the files that its answers go into.

use jet_core::{Error, Fingerprint};
use jet_models::Store;

use crate::Thinking;
use crate::pipeline::Pipeline;

pub(crate) fn of(
    Pipeline { setup, loaded, model_id, .. }: &Pipeline,
) -> Result<Fingerprint, Error> {
    let (config, conditions) = (&setup.config, setup.conditions(&loaded.files)?);
    Ok(Fingerprint {
        model_sha256: Store::from_env()?.sha256_of_model(&loaded.files)?,
        model_id: model_id.clone(),
        image_max_tokens: conditions.image_max_tokens,
        projector_sha256: conditions.projector_sha256,
        templates_sha256: setup.templates.digest(),
        scoring: setup.scoring,
        debias: config.debias.then_some(true),
        profile_sha256: config.profile.as_ref().map(|profile| profile.sha256()),
        explain: config.explain,
        thinking: config.thinking,
        thinking_tokens: conditions.thinking_tokens,
        thinking_below: conditions.thinking_below,
        seed: (config.thinking != Thinking::Disabled).then_some(config.seed),
        kv_cache_type: config.kv_cache_type.to_string(),
        windows: config.windows,
        max_state_tokens: config.max_state_tokens,
        chat_template_sha256: conditions.chat_template_sha256,
        unknown: Default::default(),
    })
}
