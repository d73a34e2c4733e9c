//! What the x86 kernels share: proofs of the processor's instructions, casts and prefetching.

use std::arch::x86_64::{_MM_HINT_T1, _mm_prefetch};

const CACHE_LINE: usize = 64;

/// Exists only on a processor with AVX2, FMA and F16C.
#[derive(Clone, Copy)]
pub(crate) struct Avx2(());

impl Avx2 {
    pub fn detect() -> Option<Self> {
        let present = is_x86_feature_detected!("avx2")
            && is_x86_feature_detected!("fma")
            && is_x86_feature_detected!("f16c");
        present.then_some(Self(()))
    }
}

/// Exists only on a processor with AVX-512 F, BW, DQ and VNNI, and the AVX2 that they imply.
#[derive(Clone, Copy)]
pub(crate) struct Vnni(());

impl Vnni {
    pub fn detect() -> Option<Self> {
        let present = Avx2::detect().is_some()
            && is_x86_feature_detected!("avx512f")
            && is_x86_feature_detected!("avx512bw")
            && is_x86_feature_detected!("avx512dq")
            && is_x86_feature_detected!("avx512vnni");
        present.then_some(Self(()))
    }
}

/// Reinterprets plain numbers as vectors, or the reverse. The compiler checks the sizes.
macro_rules! cast {
    ($value:expr, $from:ty => $to:ty) => {{
        let value = $value;
        // SAFETY: both types are integers, floats or vectors of them, for which any bits are valid.
        unsafe { std::mem::transmute::<$from, $to>(value) }
    }};
}
pub(crate) use cast;

/// Asks for so many values from `first` to be brought to the second-level cache.
#[inline]
pub(crate) fn prefetch<T>(first: *const T, count: usize) {
    for offset in (0..count * size_of::<T>()).step_by(CACHE_LINE) {
        // SAFETY: every x86-64 processor has the instruction, and it cannot fault at any address.
        unsafe { _mm_prefetch::<_MM_HINT_T1>(first.wrapping_byte_add(offset).cast()) };
    }
}
