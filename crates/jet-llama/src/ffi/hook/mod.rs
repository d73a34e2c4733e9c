//! Puts Jet's own kernels into llama.cpp's graphs, and takes hidden states out of them.
//!
//! Scoring is nearly all matrix products over large batches, and attention under a tree's mask.
//! llama.cpp's products are not made for that, and its attention works through cells that most of a
//! batch cannot see. ggml's scheduler shows each node to a callback just before it runs the graph.
//! With no GPU, the callback here turns suitable nodes into ggml custom operations, which then run
//! on Jet's own threads. A node with any parameter that is not known here keeps ggml's kernel
//! (`stock`). The tests compare the result with ggml's own on random graphs.
//!
//! On any backend, the same callback copies out hidden states (`tap`) and skips feed-forward blocks
//! (`block_skip`).

mod attention;
mod block_skip;
mod callback;
mod cast;
mod concat;
mod counter;
mod custom;
mod dispatch;
mod float_rows;
mod fusion;
mod head;
mod memory;
mod output_rows;
mod packed_weights;
mod plan;
mod product;
mod recurrent;
mod rope;
mod step;
mod stock;
mod tap;
mod tensor;
#[cfg(all(test, any(target_arch = "x86_64", target_arch = "aarch64")))]
mod tests;
mod write_order;

pub(super) use callback::Hook;
pub(super) use dispatch::ModelKernels;
