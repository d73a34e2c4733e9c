//! Models that other programs keep. Their folders are only ever read.

mod folders;
mod hub_cache;
mod model;
mod ollama;
mod ollama_layout;
mod ollama_name;
mod repository;

pub use folders::OtherFolders;
pub use model::Program;
pub(crate) use model::{ExternalFile, ExternalModel};
pub(crate) use ollama::ollama_model;
pub(crate) use ollama_layout::{NeededCopy, copy_needed};
pub(crate) use ollama_name::OllamaName;
pub(crate) use repository::{gguf_model, pinned_model};
