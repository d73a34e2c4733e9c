//! Products of weights, as a GGUF file stores them, with float activations.
//!
//! A vector holds one word from each of several weight rows, and a token's activations are
//! broadcast against it. So no sum crosses lanes, and each output is added up block after block in
//! the same way, whatever the other tokens and the threads.
//!
//! Every format is transposed as plain 32-bit words, then unpacked a chunk at a time into integers
//! with the file's own scales. Activations are quantised with a scale for every 32 columns or fewer:
//! to 8 bits against quantised weights, and to 16 against F16 and BF16 on x86. An expert is a matrix with its own list of tokens.

mod activations;
mod block;
mod format;
mod multiplication;
mod operands;
mod packing;
mod parallel;
mod tile;
mod unpack;

pub use format::Format;
pub use operands::{Fill, Input, Route, Weights};
pub use parallel::Activations;
