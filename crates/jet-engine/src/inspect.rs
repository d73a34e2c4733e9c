//! Describes a model and this machine without loading any weights.

use std::path::Path;

use jet_core::Error;
use jet_llama::Placement;
use serde_json::{Value, json};

use crate::loaded_model::load_weights;
use crate::setup::Setup;
use crate::{EngineConfig, KvCacheType, encoders, hardware, model_files};

/// The backends, threads and GPUs that this build can use: the `machine` of `jet inspect --json`.
pub fn describe_machine() -> Result<Value, Error> {
    Ok(json!({
        "backends": hardware::compiled_backends(),
        "vision": cfg!(feature = "vision"),
        "threads": hardware::threads(&EngineConfig::auto()),
        "gpus": jet_llama::gpus()?,
    }))
}

/// The configured model's architecture, context and memory need: the `model` of
/// `jet inspect --json`. It fetches a model that is not cached, but loads no weights.
pub fn describe_model(config: &EngineConfig) -> Result<Value, Error> {
    let setup = Setup::new(config.clone())?;
    let files = model_files::locate(config, None)?;
    let model = load_weights(&files, Placement { describe_only: true, ..Placement::default() })?;
    let facts = model.facts();
    let cache_bytes_per_token = match config.kv_cache_type {
        // It has no cache, but llama.cpp keeps room for each token's logits.
        _ if facts.is_encoder() => 4 * facts.vocabulary_size as u64,
        KvCacheType::F16 => facts.cached_numbers_per_token * 2,
        // A block of 32 numbers has a 2-byte scale.
        KvCacheType::Q8_0 => facts.cached_numbers_per_token * 34 / 32,
    };
    let context = config.context_size.unwrap_or(facts.trained_context) as u64;
    Ok(json!({
        "id": files.id,
        "path": files.model.to_string_lossy(),
        "projector": files.projector.as_deref().map(Path::to_string_lossy),
        "architecture": facts.architecture,
        "decision": facts.decision.as_ref().map(|it| it.kind.to_string()),
        "parameters": facts.parameters,
        "layers": facts.layers,
        "adapter": files.adapter.is_some(),
        "experts": facts.experts,
        "recurrent": facts.recurrent,
        "sliding_window": facts.sliding_window,
        "vocabulary_size": facts.vocabulary_size,
        "trained_context": facts.trained_context,
        "chat_template": facts.chat_template.is_some(),
        "thinking": encoders::can_think(&setup, &model)?,
        "weight_bytes": facts.weight_bytes,
        // An estimate from the attention layers' sizes; a recurrent state comes on top.
        "cache_bytes_per_token": cache_bytes_per_token,
        // The cache reaches this size only for long prompts.
        "full_context_bytes": facts.weight_bytes + cache_bytes_per_token * context,
    }))
}
