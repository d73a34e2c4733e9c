//! Jet's runtime on llama.cpp.

mod copy;
mod decision;
mod ffi;
mod gather;
mod logits;
#[cfg(feature = "vision")]
mod picture;
mod runtime;
mod value;

pub use copy::{CopiedTensor, GgufCopy};
pub use ffi::device::{Gpu, gpus};
pub use ffi::gguf::{GgufWriter, TensorLayout};
pub use ffi::header::Header;
pub use ffi::model::{Facts, Kernels, Model, Placement};
#[cfg(feature = "vision")]
pub use ffi::projector::Projector;
pub use jet_kernels::Format as TensorType;
#[cfg(feature = "vision")]
pub use picture::Picture;
pub use runtime::{Counts, LlamaRuntime, Options};
pub use value::GgufValue;
