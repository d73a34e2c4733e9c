//! AVX2 with FMA and F16C, and with AVX-VNNI or without.

use std::arch::x86_64::*;

use super::vectors::{MOST_LANES, Simd, instructions};

#[derive(Debug, Clone, Copy)]
pub(crate) struct Avx2<const VNNI: bool>(());

impl<const VNNI: bool> Avx2<VNNI> {
    pub fn detect() -> Option<Self> {
        let present = is_x86_feature_detected!("avx2")
            && is_x86_feature_detected!("fma")
            && is_x86_feature_detected!("f16c")
            && (!VNNI || is_x86_feature_detected!("avxvnni"));
        present.then_some(Self(()))
    }
}

#[inline(never)]
#[target_feature(enable = "avx2,fma,f16c")]
fn with_avx2<R>(work: impl FnOnce() -> R) -> R {
    work()
}

#[inline(never)]
#[target_feature(enable = "avx2,fma,f16c,avxvnni")]
fn with_vnni<R>(work: impl FnOnce() -> R) -> R {
    work()
}

impl<const VNNI: bool> Simd for Avx2<VNNI> {
    type F = __m256;
    type I = __m256i;
    const LANES: usize = 8;
    const REGISTERS: usize = 16;
    const HAS_NARROW_SUMS: bool = !VNNI;

    #[inline(always)]
    fn run<R>(self, work: impl FnOnce() -> R) -> R {
        // SAFETY: `self` proves that the processor has the instructions.
        unsafe { if VNNI { with_vnni(work) } else { with_avx2(work) } }
    }

    instructions! {
        splat(value: f32) -> __m256 = _mm256_set1_ps(value);
        add(a: __m256, b: __m256) -> __m256 = _mm256_add_ps(a, b);
        sub(a: __m256, b: __m256) -> __m256 = _mm256_sub_ps(a, b);
        mul(a: __m256, b: __m256) -> __m256 = _mm256_mul_ps(a, b);
        div(a: __m256, b: __m256) -> __m256 = _mm256_div_ps(a, b);
        mul_add(a: __m256, b: __m256, c: __m256) -> __m256 = _mm256_fmadd_ps(a, b, c);
        max(a: __m256, b: __m256) -> __m256 = _mm256_max_ps(a, b);
        sqrt(a: __m256) -> __m256 = _mm256_sqrt_ps(a);
        zero_below(value: __m256, test: __m256, limit: __m256) -> __m256 =
            _mm256_and_ps(_mm256_cmp_ps::<_CMP_NLT_UQ>(test, limit), value);

        word(value: u32) -> __m256i = _mm256_set1_epi32(value.cast_signed());
        and(a: __m256i, b: __m256i) -> __m256i = _mm256_and_si256(a, b);
        or(a: __m256i, b: __m256i) -> __m256i = _mm256_or_si256(a, b);
        xor(a: __m256i, b: __m256i) -> __m256i = _mm256_xor_si256(a, b);
        shift_left(a: __m256i, bits: u32) -> __m256i =
            _mm256_sllv_epi32(a, _mm256_set1_epi32(bits.cast_signed()));
        shift_right(a: __m256i, bits: u32) -> __m256i =
            _mm256_srlv_epi32(a, _mm256_set1_epi32(bits.cast_signed()));
        add_words(a: __m256i, b: __m256i) -> __m256i = _mm256_add_epi32(a, b);
        max_words(a: __m256i, b: __m256i) -> __m256i = _mm256_max_epu32(a, b);
        mul_words(a: __m256i, b: __m256i) -> __m256i = _mm256_mullo_epi32(a, b);
        look_up(table: &[u8; 16], indexes: __m256i) -> __m256i =
            _mm256_shuffle_epi8(_mm256_broadcastsi128_si256(bytemuck::must_cast(*table)), indexes);

        to_floats(signed: __m256i) -> __m256 = _mm256_cvtepi32_ps(signed);
        round(a: __m256) -> __m256i = _mm256_cvtps_epi32(a);
        low_halves(a: __m256i) -> __m256 = {
            let low = _mm256_and_si256(a, _mm256_set1_epi32(0xFFFF));
            let sides = (_mm256_castsi256_si128(low), _mm256_extracti128_si256::<1>(low));
            _mm256_cvtph_ps(_mm_packus_epi32(sides.0, sides.1))
        };
        halves(halves: &[u16; MOST_LANES]) -> __m256 =
            _mm256_cvtph_ps(_mm_loadu_si128(halves.as_ptr().cast()));
        signed_bytes(bytes: &[u8; MOST_LANES]) -> __m256i =
            _mm256_cvtepi8_epi32(_mm_loadu_si128(bytes.as_ptr().cast()));

        dot_bytes(sums: __m256i, weights: __m256i, bytes: __m256i) -> __m256i = match VNNI {
            true => _mm256_dpbusd_avx_epi32(sums, weights, bytes),
            false => in_order(_mm256_add_epi16(sums, _mm256_maddubs_epi16(weights, bytes))),
        };
        dot_pairs(sums: __m256i, weights: __m256i, pairs: __m256i) -> __m256i = match VNNI {
            true => fused_dot_pairs(sums, weights, pairs),
            false => in_order(_mm256_add_epi32(sums, _mm256_madd_epi16(weights, pairs))),
        };
        mul_pairs(weights: __m256i, pairs: __m256i) -> __m256i = _mm256_madd_epi16(weights, pairs);

        transpose(square: &mut [__m256i; MOST_LANES]) = {
            let mut sides = *square;
            for first in [0, 4] {
                let [a, b, c, d] = [0, 1, 2, 3].map(|row| square[first + row]);
                let (ab_low, ab_high) = (_mm256_unpacklo_epi32(a, b), _mm256_unpackhi_epi32(a, b));
                let (cd_low, cd_high) = (_mm256_unpacklo_epi32(c, d), _mm256_unpackhi_epi32(c, d));
                sides[first] = _mm256_unpacklo_epi64(ab_low, cd_low);
                sides[first + 1] = _mm256_unpackhi_epi64(ab_low, cd_low);
                sides[first + 2] = _mm256_unpacklo_epi64(ab_high, cd_high);
                sides[first + 3] = _mm256_unpackhi_epi64(ab_high, cd_high);
            }
            for at in 0..4 {
                square[at] = _mm256_permute2x128_si256::<0x20>(sides[at], sides[at + 4]);
                square[at + 4] = _mm256_permute2x128_si256::<0x31>(sides[at], sides[at + 4]);
            }
        };

        prefetch_l1(address: *const u8) = _mm_prefetch::<_MM_HINT_T0>(address.cast());
        prefetch_l2(address: *const u8) = _mm_prefetch::<_MM_HINT_T1>(address.cast());
    }
}

/// Stops the compiler from regrouping a chain of additions, which makes it run out of registers.
#[inline]
#[target_feature(enable = "avx2")]
fn in_order(mut value: __m256i) -> __m256i {
    // SAFETY: the assembly is only a comment.
    unsafe {
        std::arch::asm!("/* {0} */", inout(ymm_reg) value, options(nomem, nostack, preserves_flags))
    };
    value
}

/// The compiler splits this instruction's intrinsic in two.
#[inline]
#[target_feature(enable = "avx2,avxvnni")]
fn fused_dot_pairs(mut sums: __m256i, weights: __m256i, pairs: __m256i) -> __m256i {
    // SAFETY: the instruction is enabled, and touches only these registers.
    unsafe {
        std::arch::asm!(
            "{{vex}} vpdpwssd {}, {}, {}",
            inout(ymm_reg) sums, in(ymm_reg) weights, in(ymm_reg) pairs,
            options(pure, nomem, nostack, preserves_flags),
        );
    }
    sums
}
