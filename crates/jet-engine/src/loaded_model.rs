//! A model in memory, which several engines may share.

use std::sync::Arc;

use jet_core::Error;
use jet_llama::{Model, Placement, Workers};
use jet_models::ModelFiles;

use crate::{EngineConfig, hardware};

/// The weights, and the threads that run them.
#[derive(derive_more::Debug)]
#[debug("{}", files.id)]
pub(crate) struct LoadedModel {
    pub files: ModelFiles,
    pub model: Arc<Model>,
    pub workers: Arc<Workers>,
    config: EngineConfig,
}

impl LoadedModel {
    pub fn load(
        files: ModelFiles,
        placement: Placement,
        config: &EngineConfig,
    ) -> Result<Self, Error> {
        let model = Arc::new(load_weights(&files, placement)?);
        let threads = hardware::threads(config);
        hardware::log_placement(config.model_id.as_ref().unwrap_or(&files.id), &model, threads);
        let workers = Arc::new(Workers::start(threads)?);
        let config = EngineConfig { profile: None, ..config.clone() };
        Ok(Self { files, model, workers, config })
    }

    /// Whether `config` still chooses this model, and puts it in the same place.
    pub fn serves(&self, config: &EngineConfig) -> bool {
        let choice = |it: &EngineConfig| {
            let files =
                (it.model.clone(), it.model_path.clone(), it.mmproj_path.clone(), it.vision);
            (files, it.backend, it.gpu_layers, it.cpu_moe_layers, it.use_mmap, it.threads)
        };
        choice(&self.config) == choice(config)
    }
}

pub(crate) fn load_weights(files: &ModelFiles, placement: Placement) -> Result<Model, Error> {
    let model = Model::load(&files.model, placement)?;
    match files.adapter {
        Some(adapter) => model.adapted(adapter.file),
        None => Ok(model),
    }
}
