use std::io;
use std::path::{Path, PathBuf};

use jet_core::{Error, ErrorCode};

/// Why a model could not be found, fetched or converted.
#[derive(Debug, thiserror::Error)]
#[non_exhaustive]
pub enum ModelError {
    /// The model's name or a setting is wrong.
    #[error("{0}")]
    InvalidSpec(String),
    /// Another program was to have the model, and does not.
    #[error("{0}")]
    Missing(String),
    /// The hub could not be reached, or refused.
    #[error("{0}")]
    Download(String),
    /// A file does not have the size, hash or contents that it must.
    #[error("{0}")]
    Corrupt(String),
    /// A cached file is no longer what was downloaded or converted.
    #[error(
        "{} is damaged: it no longer has the hash that it was cached with. {}",
        path.display(),
        model.as_ref().map_or("`jet pull` with its model's name".into(), |it| format!("`jet pull {it}`"))
            + " replaces it"
    )]
    Damaged { path: PathBuf, model: Option<String> },
    /// A sound model of a kind that the importer does not convert.
    #[error(
        "cannot convert this model: {0}. Jet converts only Llama, Granite and SmolLM3 text models \
         with a byte-level BPE vocabulary, and SmolVLM. Use a GGUF build of it: such repositories \
         usually end in -GGUF"
    )]
    Unsupported(String),
    /// One of Ollama's own files that no copy would make work.
    #[error("cannot use {name}: {cause}")]
    Unusable { name: String, cause: String },
    /// The cache's disk is too full for what would be fetched and converted.
    #[error(
        "this model needs {:.1} GB more in {}, but only {:.1} GB are free. Free some space, or set \
         JET_HOME to a folder on a larger disk",
        (*needed as f64 / 1e8).ceil() / 10.0,
        folder.display(),
        (*free as f64 / 1e8).floor() / 10.0
    )]
    NoSpace { folder: PathBuf, needed: u64, free: u64 },
    /// Its message names the file.
    #[error(transparent)]
    Io(#[from] io::Error),
}

impl ModelError {
    /// For `map_err`: says what was being done, where `fs_err`'s own words would not help a user.
    pub(crate) fn io(verb: &str, path: &Path) -> impl Fn(io::Error) -> Self {
        move |cause| io::Error::other(format!("cannot {verb} {}: {cause}", path.display())).into()
    }
}

impl From<ModelError> for Error {
    fn from(error: ModelError) -> Self {
        let code = match error {
            ModelError::InvalidSpec(_) => ErrorCode::InvalidConfig,
            ModelError::Unsupported(_) | ModelError::Unusable { .. } => ErrorCode::Unsupported,
            _ => ErrorCode::ModelUnavailable,
        };
        Self::new(code, error.to_string())
    }
}

pub(crate) type Result<T> = std::result::Result<T, ModelError>;
