//! Describes a model and this machine without loading any weights.
#![allow(missing_docs)]

use std::path::PathBuf;

use jet_core::Error;
use jet_llama::{Model, Placement};
use serde::Serialize;

use crate::{Backend, EngineConfig, KvCacheType, hardware, load, model_files};

/// What this build can run on.
#[derive(Debug, Serialize)]
pub struct Devices {
    pub backends: Vec<Backend>,
    pub vision: bool,
    pub threads: usize,
    pub gpus: Vec<Device>,
}

#[derive(Debug, Serialize)]
pub struct Device {
    pub backend: String,
    pub name: String,
    pub description: String,
    pub memory_bytes: u64,
}

#[derive(Debug, Serialize)]
pub struct Inspection {
    pub id: String,
    pub path: PathBuf,
    pub projector: Option<PathBuf>,
    pub architecture: String,
    pub parameters: u64,
    pub layers: u32,
    pub experts: u32,
    pub recurrent: bool,
    pub sliding_window: bool,
    pub vocabulary_size: usize,
    pub trained_context: usize,
    pub chat_template: bool,
    pub thinking: bool,
    pub weight_bytes: u64,
    /// An estimate from the attention layers' sizes; a recurrent state comes on top.
    pub cache_bytes_per_token: u64,
    /// The weights and the cache at `--context-size`, which it reaches only for long prompts.
    pub full_context_bytes: u64,
}

pub fn devices() -> Result<Devices, Error> {
    let device = |gpu: jet_llama::Gpu| Device {
        backend: gpu.backend,
        name: gpu.name,
        description: gpu.description,
        memory_bytes: gpu.memory_bytes,
    };
    Ok(Devices {
        backends: hardware::compiled_backends(),
        vision: cfg!(feature = "vision"),
        threads: hardware::threads(&EngineConfig::auto()),
        gpus: jet_llama::gpus()?.into_iter().map(device).collect(),
    })
}

pub fn inspect(config: &EngineConfig) -> Result<Inspection, Error> {
    config.check()?;
    let files = model_files::locate(config, None)?;
    let model =
        Model::load(&files.model, Placement { describe_only: true, ..Placement::default() })?;
    let facts = model.facts();
    let cache_bytes_per_token = match config.kv_cache_type {
        KvCacheType::F16 => facts.cached_numbers_per_token * 2,
        // A block of 32 numbers has a 2-byte scale.
        KvCacheType::Q8_0 => facts.cached_numbers_per_token * 34 / 32,
    };
    let context = config.context_size.unwrap_or(facts.trained_context) as u64;
    Ok(Inspection {
        id: files.id,
        path: files.model,
        projector: files.projector,
        architecture: facts.architecture.clone(),
        parameters: facts.parameters,
        layers: facts.layers,
        experts: facts.experts,
        recurrent: facts.recurrent,
        sliding_window: facts.sliding_window,
        vocabulary_size: facts.vocabulary_size,
        trained_context: facts.trained_context,
        chat_template: facts.chat_template.is_some(),
        thinking: load::chat_template(&model)?.frame(true, true).is_ok(),
        weight_bytes: facts.weight_bytes,
        cache_bytes_per_token,
        full_context_bytes: facts.weight_bytes + cache_bytes_per_token * context,
    })
}
