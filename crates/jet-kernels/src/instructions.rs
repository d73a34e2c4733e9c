//! The sets of instructions that this processor can run.

use crate::simd;

/// A set of vector instructions. Holding one is the proof that the processor has it.
#[derive(Debug, Clone, Copy)]
pub struct Instructions(pub(crate) Set);

#[derive(Debug, Clone, Copy)]
pub(crate) enum Set {
    #[cfg(target_arch = "x86_64")]
    Avx512(simd::Avx512),
    #[cfg(target_arch = "x86_64")]
    AvxVnni(simd::Avx2<true>),
    #[cfg(target_arch = "x86_64")]
    Avx2(simd::Avx2<false>),
    #[cfg(target_arch = "aarch64")]
    I8mm(simd::Neon<true>),
    #[cfg(target_arch = "aarch64")]
    Neon(simd::Neon<false>),
}

/// Evaluates an expression with `$simd` as the [`Simd`](simd::Simd) of these instructions.
macro_rules! with_simd {
    ($instructions:expr, $simd:ident => $body:expr) => {
        match $instructions.0 {
            #[cfg(target_arch = "x86_64")]
            $crate::instructions::Set::Avx512($simd) => $body,
            #[cfg(target_arch = "x86_64")]
            $crate::instructions::Set::AvxVnni($simd) => $body,
            #[cfg(target_arch = "x86_64")]
            $crate::instructions::Set::Avx2($simd) => $body,
            #[cfg(target_arch = "aarch64")]
            $crate::instructions::Set::I8mm($simd) => $body,
            #[cfg(target_arch = "aarch64")]
            $crate::instructions::Set::Neon($simd) => $body,
        }
    };
}
pub(crate) use with_simd;

impl Instructions {
    /// The fastest comes first.
    pub fn available() -> Vec<Self> {
        let sets: &[Option<Set>] = &[
            #[cfg(target_arch = "x86_64")]
            simd::Avx512::detect().map(Set::Avx512),
            #[cfg(target_arch = "x86_64")]
            simd::Avx2::detect().map(Set::AvxVnni),
            #[cfg(target_arch = "x86_64")]
            simd::Avx2::detect().map(Set::Avx2),
            #[cfg(target_arch = "aarch64")]
            simd::Neon::detect().map(Set::I8mm),
            #[cfg(target_arch = "aarch64")]
            simd::Neon::detect().map(Set::Neon),
        ];
        sets.iter().flatten().copied().map(Self).collect()
    }

    pub fn name(self) -> &'static str {
        match self.0 {
            #[cfg(target_arch = "x86_64")]
            Set::Avx512(_) => "avx512",
            #[cfg(target_arch = "x86_64")]
            Set::AvxVnni(_) => "avx-vnni",
            #[cfg(target_arch = "x86_64")]
            Set::Avx2(_) => "avx2",
            #[cfg(target_arch = "aarch64")]
            Set::I8mm(_) => "i8mm",
            #[cfg(target_arch = "aarch64")]
            Set::Neon(_) => "dotprod",
        }
    }
}
