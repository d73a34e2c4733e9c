//! Attention over 16-bit keys and values, which skips the cells that a mask hides.

mod choice;
mod inputs;
#[cfg(target_arch = "x86_64")]
mod tile;
#[cfg(target_arch = "x86_64")]
mod work;

pub use choice::Attention;
pub use inputs::{AttentionInputs, Rows};
