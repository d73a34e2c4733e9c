//! Matrix products and attention over plain slices, behind a safe API.
//!
//! A [`Product`] or an [`Attention`] can only be made on a processor that has its instructions, so
//! holding one is the proof that it may run. Given operands it makes a [`Computation`], which any
//! pool of threads can share. There are kernels for x86-64 only; elsewhere the constructors offer
//! none.
//!
//! No kernel's entry is generic, so all are compiled here, at this crate's level of optimisation.
#![allow(unsafe_code)]
#![cfg_attr(not(target_arch = "x86_64"), allow(dead_code))]

mod attention;
mod computation;
mod exp;
mod product;
mod shared_slice;
#[cfg(target_arch = "x86_64")]
mod x86;

pub use attention::{Attention, AttentionInputs, Rows};
pub use computation::Computation;
pub use exp::exp_of_negative;
pub use product::{Product, Q8Block, Shape, Weights};

/// Whether this crate was compiled at `opt-level` 2 or more, or for size. Otherwise each intrinsic
/// may be a call, and the kernels are right but very slow.
pub const IS_OPTIMISED: bool = cfg!(optimised);
