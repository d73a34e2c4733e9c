use std::io;
use std::path::Path;

/// Why a model could not be found, fetched or converted.
#[derive(Debug, thiserror::Error)]
#[non_exhaustive]
pub enum ModelError {
    /// The model's name or a setting is wrong.
    #[error("{0}")]
    InvalidSpec(String),
    /// The hub could not be reached, or refused.
    #[error("{0}")]
    Download(String),
    /// A file does not have the size, hash or contents that it must.
    #[error("{0}")]
    Corrupt(String),
    /// A sound model of a kind that the importer does not convert.
    #[error(
        "cannot convert this model: {0}. Jet converts only Llama text models with a byte-level BPE \
         vocabulary, and SmolVLM. Use a GGUF build of it: such repositories usually end in -GGUF"
    )]
    Unsupported(String),
    #[error("cannot {action}: {cause}")]
    Io { action: String, cause: io::Error },
}

impl ModelError {
    /// For `map_err`: says what was being done to which file.
    pub(crate) fn io(verb: &str, path: &Path) -> impl Fn(io::Error) -> Self {
        move |cause| Self::Io { action: format!("{verb} {}", path.display()), cause }
    }
}

pub(crate) type Result<T> = std::result::Result<T, ModelError>;
