//! Puts Jet's own kernels into llama.cpp's graphs, and takes hidden states out of them.
//!
//! Scoring is nearly all matrix products over large batches, and attention under a tree's mask.
//! llama.cpp's products are not made for that, and its attention works through cells that most of a
//! batch cannot see. The scheduler shows each node to a callback just before it runs the graph. The
//! callback here turns suitable nodes into ggml custom operations, which then run on llama.cpp's
//! own worker threads.

mod attention;
mod bypass;
mod callback;
mod cast;
mod cell_ages;
mod chain;
mod custom;
mod float_rows;
mod kept_weights;
mod memory;
mod plan;
mod product;
mod rotations;
mod shared_computation;
mod step;
mod swaps;
mod tap;
mod tensor;
#[cfg(all(test, any(target_arch = "x86_64", target_arch = "aarch64")))]
mod tests;
mod unread_rows;

pub(super) use callback::Hook;
pub(super) use kept_weights::KeptWeights;
pub(super) use product::format_of;
