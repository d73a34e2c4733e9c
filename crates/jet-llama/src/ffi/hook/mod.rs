//! Puts Jet's own kernels into llama.cpp's graphs, and takes hidden states out of them.
//!
//! Scoring is nearly all matrix products over large batches, and attention under a tree's mask.
//! llama.cpp has no blocked x86 product for Q8_0, and its attention works through cells that most
//! of a batch cannot see. The scheduler shows each node to a callback just before it runs the
//! graph. The callback here turns suitable nodes into ggml custom operations, which then run on
//! llama.cpp's own worker threads. The weights stay where they are, mapped from disk.

mod attention;
mod callback;
mod custom;
mod product;
mod shared_computation;
mod tap;
mod tensor;

pub(super) use callback::Hook;
