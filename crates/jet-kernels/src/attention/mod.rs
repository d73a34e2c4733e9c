//! Attention that visits only the cells that a mask shows.
//!
//! Each lane of a vector is one head of one token, and keys and values are broadcast against the
//! lanes. The softmax is not online: all scores are computed first, and a masked cell adds exactly
//! zero. So a token's output depends on the cells that it sees and their order, and on nothing else
//! in its batch. The exception is a cell that is not finite, which makes NaN of every lane in a
//! tile that visits it.

mod cache;
mod inputs;
mod parallel;
mod tile;
mod visible;

pub use cache::Cache;
pub use inputs::AttentionInputs;
