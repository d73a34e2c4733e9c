//! AVX-512 with VNNI.

use std::arch::x86_64::*;

use super::avx2::Avx2;
use super::vectors::{MOST_LANES, Simd, instructions};

#[derive(Debug, Clone, Copy)]
pub(crate) struct Avx512(());

impl Avx512 {
    pub fn detect() -> Option<Self> {
        let present = Avx2::<false>::detect().is_some()
            && is_x86_feature_detected!("avx512f")
            && is_x86_feature_detected!("avx512bw")
            && is_x86_feature_detected!("avx512dq")
            && is_x86_feature_detected!("avx512vl")
            && is_x86_feature_detected!("avx512vnni");
        present.then_some(Self(()))
    }
}

#[inline(never)]
#[target_feature(enable = "avx512f,avx512bw,avx512dq,avx512vl,avx512vnni")]
fn with_avx512<R>(work: impl FnOnce() -> R) -> R {
    work()
}

impl Simd for Avx512 {
    type F = __m512;
    type I = __m512i;
    const LANES: usize = 16;
    const REGISTERS: usize = 32;

    #[inline(always)]
    fn run<R>(self, work: impl FnOnce() -> R) -> R {
        // SAFETY: `self` proves that the processor has the instructions.
        unsafe { with_avx512(work) }
    }

    instructions! {
        splat(value: f32) -> __m512 = _mm512_set1_ps(value);
        add(a: __m512, b: __m512) -> __m512 = _mm512_add_ps(a, b);
        sub(a: __m512, b: __m512) -> __m512 = _mm512_sub_ps(a, b);
        mul(a: __m512, b: __m512) -> __m512 = _mm512_mul_ps(a, b);
        div(a: __m512, b: __m512) -> __m512 = _mm512_div_ps(a, b);
        mul_add(a: __m512, b: __m512, c: __m512) -> __m512 = _mm512_fmadd_ps(a, b, c);
        max(a: __m512, b: __m512) -> __m512 = _mm512_max_ps(a, b);
        sqrt(a: __m512) -> __m512 = _mm512_sqrt_ps(a);
        zero_below(value: __m512, test: __m512, limit: __m512) -> __m512 =
            _mm512_maskz_mov_ps(_mm512_cmp_ps_mask::<_CMP_NLT_UQ>(test, limit), value);

        word(value: u32) -> __m512i = _mm512_set1_epi32(value.cast_signed());
        and(a: __m512i, b: __m512i) -> __m512i = _mm512_and_si512(a, b);
        or(a: __m512i, b: __m512i) -> __m512i = _mm512_or_si512(a, b);
        xor(a: __m512i, b: __m512i) -> __m512i = _mm512_xor_si512(a, b);
        shift_left(a: __m512i, bits: u32) -> __m512i =
            _mm512_sllv_epi32(a, _mm512_set1_epi32(bits.cast_signed()));
        shift_right(a: __m512i, bits: u32) -> __m512i =
            _mm512_srlv_epi32(a, _mm512_set1_epi32(bits.cast_signed()));
        add_words(a: __m512i, b: __m512i) -> __m512i = _mm512_add_epi32(a, b);
        max_words(a: __m512i, b: __m512i) -> __m512i = _mm512_max_epu32(a, b);
        mul_words(a: __m512i, b: __m512i) -> __m512i = _mm512_mullo_epi32(a, b);
        look_up(table: &[u8; 16], indexes: __m512i) -> __m512i =
            _mm512_shuffle_epi8(_mm512_broadcast_i32x4(bytemuck::must_cast(*table)), indexes);

        to_floats(signed: __m512i) -> __m512 = _mm512_cvtepi32_ps(signed);
        round(a: __m512) -> __m512i = _mm512_cvtps_epi32(a);
        low_halves(a: __m512i) -> __m512 = _mm512_cvtph_ps(_mm512_cvtepi32_epi16(a));
        halves(halves: &[u16; MOST_LANES]) -> __m512 =
            _mm512_cvtph_ps(_mm256_loadu_si256(halves.as_ptr().cast()));
        signed_bytes(bytes: &[u8; MOST_LANES]) -> __m512i =
            _mm512_cvtepi8_epi32(_mm_loadu_si128(bytes.as_ptr().cast()));

        dot_bytes(sums: __m512i, weights: __m512i, bytes: __m512i) -> __m512i =
            _mm512_dpbusd_epi32(sums, weights, bytes);
        dot_pairs(sums: __m512i, weights: __m512i, pairs: __m512i) -> __m512i =
            fused_dot_pairs(sums, weights, pairs);

        transpose(square: &mut [__m512i; MOST_LANES]) = {
            let mut quarters = *square;
            for first in [0, 4, 8, 12] {
                let [a, b, c, d] = [0, 1, 2, 3].map(|row| square[first + row]);
                let (ab_low, ab_high) = (_mm512_unpacklo_epi32(a, b), _mm512_unpackhi_epi32(a, b));
                let (cd_low, cd_high) = (_mm512_unpacklo_epi32(c, d), _mm512_unpackhi_epi32(c, d));
                quarters[first] = _mm512_unpacklo_epi64(ab_low, cd_low);
                quarters[first + 1] = _mm512_unpackhi_epi64(ab_low, cd_low);
                quarters[first + 2] = _mm512_unpacklo_epi64(ab_high, cd_high);
                quarters[first + 3] = _mm512_unpackhi_epi64(ab_high, cd_high);
            }
            // 0x88 picks the even quarters of two vectors, and 0xDD the odd ones.
            for at in 0..4 {
                let [a, b, c, d] = [0, 4, 8, 12].map(|row| quarters[at + row]);
                let even = (_mm512_shuffle_i32x4::<0x88>(a, b), _mm512_shuffle_i32x4::<0x88>(c, d));
                let odd = (_mm512_shuffle_i32x4::<0xDD>(a, b), _mm512_shuffle_i32x4::<0xDD>(c, d));
                square[at] = _mm512_shuffle_i32x4::<0x88>(even.0, even.1);
                square[at + 4] = _mm512_shuffle_i32x4::<0x88>(odd.0, odd.1);
                square[at + 8] = _mm512_shuffle_i32x4::<0xDD>(even.0, even.1);
                square[at + 12] = _mm512_shuffle_i32x4::<0xDD>(odd.0, odd.1);
            }
        };

        prefetch_l1(address: *const u8) = _mm_prefetch::<_MM_HINT_T0>(address.cast());
        prefetch_l2(address: *const u8) = _mm_prefetch::<_MM_HINT_T1>(address.cast());
    }
}

/// The compiler splits this instruction's intrinsic in two, which halves the rate on Intel cores.
#[inline]
#[target_feature(enable = "avx512f,avx512vnni")]
fn fused_dot_pairs(mut sums: __m512i, weights: __m512i, pairs: __m512i) -> __m512i {
    // SAFETY: the instruction is enabled, and touches only these registers.
    unsafe {
        std::arch::asm!(
            "vpdpwssd {}, {}, {}",
            inout(zmm_reg) sums, in(zmm_reg) weights, in(zmm_reg) pairs,
            options(pure, nomem, nostack, preserves_flags),
        );
    }
    sums
}
