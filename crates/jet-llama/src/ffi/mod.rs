//! The only `unsafe` in Jet: small owning wrappers over llama.cpp.
#![allow(unsafe_code)]

pub(crate) mod gguf;
