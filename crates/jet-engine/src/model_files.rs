//! Finds a configuration's model on disk, fetching it if need be.

use std::path::Path;

use jet_core::Error;
use jet_llama::{Model, Placement};
use jet_models::{ModelFiles, ModelSpec, Progress, Store};

use crate::EngineConfig;
use crate::model_choice::{self, UsedBefore, unavailable};

/// `before` chooses the model if the configuration does not.
pub(crate) fn locate(
    config: &EngineConfig,
    before: Option<UsedBefore>,
) -> Result<ModelFiles, Error> {
    let report = |progress| {
        if let Some(listener) = &config.progress {
            listener.0(progress);
        }
    };
    let with_projector = cfg!(feature = "vision") && config.vision && config.mmproj_path.is_none();
    let store = Store::from_env().map_err(unavailable)?;
    let moved = before.as_ref().filter(|_| !config.names_model());
    let moved = moved.and_then(|it| store.find_by_hash(it.id, it.sha256, with_projector, &report));
    let mut files = match moved {
        Some(files) => files,
        None => by_name(config, before, &store, with_projector, &report)?,
    };
    if let Some(path) = &config.mmproj_path {
        store.check_if_cached(path, &report).map_err(unavailable)?;
    }
    files.projector = config.mmproj_path.clone().or(files.projector);
    Ok(files)
}

fn by_name(
    config: &EngineConfig,
    before: Option<UsedBefore>,
    store: &Store,
    with_projector: bool,
    report: &dyn Fn(Progress),
) -> Result<ModelFiles, Error> {
    let implied = if config.names_model() { None } else { model_choice::implied(config, before)? };
    let spec = match &config.model_path {
        Some(path) => ModelSpec::file(path),
        None => ModelSpec::parse(implied.as_ref().unwrap_or(&config.model)).map_err(unavailable)?,
    };
    store.resolve(&spec, with_projector, report).map_err(unavailable)
}

pub(crate) fn sha256(model: &Path) -> Result<String, Error> {
    Store::from_env().and_then(|store| store.sha256(model)).map_err(unavailable)
}

pub(crate) fn sha256_of_model(files: &ModelFiles) -> Result<String, Error> {
    Store::from_env().and_then(|store| store.sha256_of_model(files)).map_err(unavailable)
}

pub(crate) fn load(files: &ModelFiles, placement: Placement) -> Result<Model, Error> {
    let model = Model::load(&files.model, placement)?;
    match files.adapter {
        Some(adapter) => model.adapted(adapter.file),
        None => Ok(model),
    }
}
