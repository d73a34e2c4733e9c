//! Finds a configuration's model on disk, fetching it if need be.

use std::path::Path;

use jet_core::{Error, ErrorCode};
use jet_models::{ModelError, ModelFiles, ModelSpec, Store};

use crate::EngineConfig;

/// How far a download or conversion has come.
#[derive(Debug, Clone, PartialEq, Eq)]
#[non_exhaustive]
pub struct Progress {
    /// What is being done, for a person. A new text means a new task.
    pub task: String,
    /// Bytes done.
    pub done: u64,
    /// Bytes in all, where known.
    pub total: Option<u64>,
}

pub(crate) fn locate(config: &EngineConfig) -> Result<ModelFiles, Error> {
    let spec = match &config.model_path {
        Some(path) => ModelSpec::file(path),
        None => ModelSpec::parse(&config.model).map_err(unavailable)?,
    };
    let report = |progress: jet_models::Progress| {
        if let Some(listener) = &config.progress {
            listener.0(Progress {
                task: progress.task,
                done: progress.done,
                total: progress.total,
            });
        }
    };
    let with_projector = cfg!(feature = "vision") && config.vision && config.mmproj_path.is_none();
    let mut files = Store::from_env()
        .and_then(|store| store.resolve(&spec, with_projector, &report))
        .map_err(unavailable)?;
    files.projector = config.mmproj_path.clone().or(files.projector);
    Ok(files)
}

pub(crate) fn sha256(model: &Path) -> Result<String, Error> {
    Store::from_env().and_then(|store| store.sha256(model)).map_err(unavailable)
}

fn unavailable(error: ModelError) -> Error {
    let code = match error {
        ModelError::InvalidSpec(_) => ErrorCode::InvalidConfig,
        ModelError::Unsupported(_) => ErrorCode::Unsupported,
        _ => ErrorCode::ModelUnavailable,
    };
    Error::new(code, error.to_string())
}
