//! All of this crate's `unsafe`: small owning wrappers over llama.cpp.
#![allow(unsafe_code)]

pub(crate) mod context;
pub(crate) mod device;
pub(crate) mod gguf;
mod header;
mod hook;
mod library;
pub(crate) mod model;
#[cfg(feature = "vision")]
pub(crate) mod projector;
mod readout;
mod vocabulary;
pub(crate) mod workers;
