//! The vector instructions that the kernels are written in, once for every processor.

#[cfg(target_arch = "x86_64")]
mod avx2;
#[cfg(target_arch = "x86_64")]
mod avx512;
#[cfg(target_arch = "aarch64")]
mod neon;
mod transpose;
mod vectors;

#[cfg(target_arch = "x86_64")]
pub(crate) use {avx2::Avx2, avx512::Avx512};

#[cfg(target_arch = "aarch64")]
pub(crate) use neon::Neon;
pub(crate) use transpose::{from_lanes, to_lanes};
pub(crate) use vectors::{CACHE_LINE, MOST_LANES, Simd};
