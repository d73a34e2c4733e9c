//! Matrix products, attention, recurrent layers and the small operations between them, behind a safe API.
//!
//! [`Instructions`] can only be had on a processor that runs them. Their kernels run on the
//! threads of a [`Pool`]. There are kernels for x86-64 and for 64-bit Arm; elsewhere no instructions
//! are available.
//!
//! Each kernel is written once, over the trait in `simd`, and the instructions are chosen at run
//! time, so a build needs no native flags. The tests hold every kernel to a plain loop.
//!
//! No kernel's entry is generic, so all are compiled here, at this crate's level of optimisation.
#![allow(unsafe_code)]
#![cfg_attr(not(any(target_arch = "x86_64", target_arch = "aarch64")), allow(unused))]

mod attention;
mod exp;
mod instructions;
mod peak;
mod pool;
mod product;
mod recurrent;
mod row;
mod rows;
mod scratch;
mod shared_slice;
mod simd;

pub use attention::{AttentionInputs, Cache};
pub use exp::exp_of_negative;
pub use instructions::Instructions;
pub use pool::Pool;
pub use product::{Activations, Fill, Format, Input, Route, Weights};
pub use recurrent::{ConvolutionInputs, DeltaNetInputs};
pub use row::{Nonlinearity, RowOperation};
pub use rows::Rows;
pub use shared_slice::SharedSlice;

/// Whether this crate was compiled at `opt-level` 2 or more, or for size. Otherwise each intrinsic
/// may be a call, and the kernels are right but very slow.
pub const IS_OPTIMISED: bool = cfg!(optimised);
