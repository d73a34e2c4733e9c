//! Jet's runtime on llama.cpp.

mod ffi;

pub use ffi::gguf::{GgufValue, GgufWriter, TensorLayout, TensorType};
