//! A model in memory, which several engines may share.

use std::sync::Arc;

use jet_core::Error;
use jet_llama::{Gpu, Model, Placement};
use jet_models::ModelFiles;

/// The weights, and the threads that run them.
#[derive(derive_more::Debug)]
#[debug("{}", files.id)]
pub(crate) struct LoadedModel {
    pub files: ModelFiles,
    pub model: Arc<Model>,
}

impl LoadedModel {
    pub fn load(id: &str, files: ModelFiles, on: Placement) -> Result<Self, Error> {
        let threads = on.threads;
        let model = Arc::new(load_weights(&files, on)?);
        let describe = |gpu: &Gpu| format!("{} ({})", gpu.name, gpu.description);
        let gpus: Vec<_> = model.placement().gpus.iter().map(describe).collect();
        let device = if gpus.is_empty() { "CPU".to_owned() } else { gpus.join(", ") };
        let (offloaded, layers) = (model.offloaded_layers(), model.facts().layers + 1);
        tracing::info!(
            "{id} on {device}: {offloaded} of {layers} layers offloaded, threads: {threads}"
        );
        Ok(Self { files, model })
    }
}

pub(crate) fn load_weights(files: &ModelFiles, placement: Placement) -> Result<Model, Error> {
    let model = Model::load(files.loadable(), placement)?;
    match files.adapter {
        Some(adapter) => model.adapted(adapter.file),
        None => Ok(model),
    }
}
