//! Attention over 16-bit keys and values, which skips the cells that a mask hides.

#[cfg(target_arch = "x86_64")]
mod avx2;
mod choice;
mod inputs;
mod kernel;
#[cfg(target_arch = "x86_64")]
mod tile;

pub use choice::Attention;
pub use inputs::{AttentionInputs, Rows};
