//! Jet's model catalogue, downloads, cache and safetensors importer.
//!
//! [`ModelSpec::parse`] reads what a user typed, and [`Store::resolve`] turns it into GGUF files.

mod adapter;
mod by_hash;
mod catalogue;
mod copies;
mod environment;
mod error;
mod external;
mod hub;
pub mod import;
mod inventory;
mod local;
mod partial;
mod progress;
mod resolve;
mod selection;
mod snapshot;
mod source;
mod spec;
mod store;
mod verifier;
mod writing;

pub use adapter::Adapter;
pub use catalogue::DEFAULT_MODEL;
pub use error::ModelError;
pub use external::{OtherFolders, Program};
pub use hub::http_config;
pub use inventory::{CachedFile, ListedModel};
pub use progress::Progress;
pub use spec::ModelSpec;
pub use store::{ModelFiles, Store};
