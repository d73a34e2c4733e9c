//! Jet's model catalogue, downloads, cache and safetensors importer.
//!
//! [`ModelSpec::parse`] reads what a user typed, and [`Store::resolve`] turns it into GGUF files.

mod adapter;
mod catalogue;
mod digest;
mod environment;
mod error;
mod hashes;
mod hub;
pub mod import;
mod in_place;
mod inventory;
mod local;
mod partial;
mod recipe;
mod rediscovery;
mod selection;
mod snapshot;
mod spec;
mod store;

pub use adapter::Adapter;
pub use catalogue::DEFAULT_MODEL;
pub use error::ModelError;
pub use in_place::{OtherFolders, Program};
pub use inventory::{CachedFile, ListedModel};
pub use spec::ModelSpec;
pub use store::{ModelFiles, Store};

/// How far a download, a check or a conversion has come, in bytes.
#[derive(Clone, Debug, PartialEq, Eq)]
#[non_exhaustive]
pub struct Progress {
    /// Such as "Downloading model.safetensors". A new text means a new task.
    pub task: String,
    /// Bytes done.
    pub done: u64,
    /// Bytes in all, where known.
    pub total: Option<u64>,
}

impl Progress {
    fn new(verb: &str, subject: &str, done: u64, total: u64) -> Self {
        Self { task: format!("{verb} {subject}"), done, total: Some(total) }
    }
}
