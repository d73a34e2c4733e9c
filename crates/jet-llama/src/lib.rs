//! Jet's runtime on llama.cpp.

mod ffi;
mod gather;
mod kernel_counts;
mod logits;
#[cfg(feature = "vision")]
mod picture;
mod runtime;

pub use ffi::device::{Gpu, gpus};
pub use ffi::gguf::{GgufValue, GgufWriter, TensorLayout, TensorType};
pub use ffi::model::{Facts, Kernels, Model, Placement};
#[cfg(feature = "vision")]
pub use ffi::projector::Projector;
#[cfg(feature = "vision")]
pub use picture::Picture;
pub use runtime::{LayerPasses, LlamaRuntime, Options};
