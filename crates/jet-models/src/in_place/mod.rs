//! Models that other programs keep. Their folders are only ever read.

mod held;
mod hub_cache;
mod lm_studio;
mod ollama;
mod ollama_name;
mod places;
mod repository;

pub use held::Program;
pub(crate) use held::{HeldFile, HeldModel};
pub(crate) use hub_cache::checkpoint_listing;
pub(crate) use ollama_name::OllamaName;
pub use places::OtherFolders;
pub(crate) use repository::{gguf_model, pinned_model};
