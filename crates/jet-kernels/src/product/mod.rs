//! Products of quantised weights with float activations.

#[cfg(target_arch = "x86_64")]
mod avx2;
mod choice;
mod kernel;
mod operands;
#[cfg(target_arch = "x86_64")]
mod vnni;
mod work;

pub use choice::Product;
pub use operands::{Q8Block, Shape, Weights};
