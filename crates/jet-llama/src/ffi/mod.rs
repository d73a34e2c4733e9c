//! All of this crate's `unsafe`: small owning wrappers over llama.cpp.
//!
//! llama-cpp-2 only starts the backend and lists the devices. Its models and contexts hide the
//! pointers that the hook, the thread pool and the readout need, so those are wrapped here.
#![allow(unsafe_code)]

mod adapter;
mod cache_size;
pub(crate) mod context;
pub(crate) mod device;
mod format;
pub(crate) mod gguf;
pub(crate) mod header;
mod hook;
#[cfg(feature = "vision")]
mod image_limit;
mod library;
mod log;
pub(crate) mod model;
#[cfg(feature = "vision")]
pub(crate) mod projector;
mod readout;
#[cfg(feature = "vision")]
mod small_tile;
mod vocabulary;
pub(crate) mod workers;
