//! Attention that visits only the cells that a mask shows.
//!
//! Each lane of a vector is one head of one token, and keys and values are broadcast against the
//! lanes. All scores are found before any is weighed, and a hidden cell adds exactly zero. So a
//! token's output follows from the cells that it sees and their order, and from nothing else. The
//! exception is a cell that is not finite, which makes NaN of every lane in a tile that visits it.

mod cache;
mod inputs;
mod rows;
mod tile;
mod visible;
mod work;

pub use cache::Cache;
pub use inputs::AttentionInputs;
pub use rows::Rows;
