//! Products of weights, as a GGUF file stores them, with float activations.
//!
//! A vector holds one word from each of several weight rows, and a token's activations are
//! broadcast against it. So no sum crosses lanes, and each output is added up block after block in
//! the same way, whatever the other tokens and the threads.

mod block;
mod format;
mod multiplication;
mod operands;
mod packing;
mod tile;
mod unpack;
mod work;

pub use format::Format;
pub use operands::{Fill, Input, Route, Weights};
pub use work::Activations;
