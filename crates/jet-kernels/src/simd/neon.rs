//! Arm's Neon with the dot-product instructions, and with i8mm or without.

use std::arch::aarch64::*;
use std::arch::{asm, is_aarch64_feature_detected};

use bytemuck::must_cast;

use super::vectors::{MOST_LANES, Simd, instructions};

#[derive(Debug, Clone, Copy)]
pub(crate) struct Neon<const I8MM: bool>(());

impl<const I8MM: bool> Neon<I8MM> {
    pub fn detect() -> Option<Self> {
        let present = is_aarch64_feature_detected!("dotprod")
            && (!I8MM || is_aarch64_feature_detected!("i8mm"));
        present.then_some(Self(()))
    }
}

#[inline(never)]
#[target_feature(enable = "neon,dotprod")]
fn with_dot_products<R>(work: impl FnOnce() -> R) -> R {
    work()
}

#[inline(never)]
#[target_feature(enable = "neon,dotprod,i8mm")]
fn with_i8mm<R>(work: impl FnOnce() -> R) -> R {
    work()
}

impl<const I8MM: bool> Simd for Neon<I8MM> {
    type F = float32x4_t;
    type I = uint32x4_t;
    const LANES: usize = 4;
    const REGISTERS: usize = 32;
    const HAS_UNSIGNED_WEIGHTS: bool = false;
    const HAS_QUICK_PAIRS: bool = false;
    const HAS_MATRIX_PRODUCTS: bool = I8MM;

    #[inline(always)]
    fn run<R>(self, work: impl FnOnce() -> R) -> R {
        // SAFETY: `self` proves that the processor has the instructions.
        unsafe { if I8MM { with_i8mm(work) } else { with_dot_products(work) } }
    }

    instructions! {
        splat(value: f32) -> Self::F = vdupq_n_f32(value);
        add(a: Self::F, b: Self::F) -> Self::F = vaddq_f32(a, b);
        sub(a: Self::F, b: Self::F) -> Self::F = vsubq_f32(a, b);
        mul(a: Self::F, b: Self::F) -> Self::F = vmulq_f32(a, b);
        div(a: Self::F, b: Self::F) -> Self::F = vdivq_f32(a, b);
        mul_add(a: Self::F, b: Self::F, c: Self::F) -> Self::F = vfmaq_f32(c, a, b);
        max(a: Self::F, b: Self::F) -> Self::F = vmaxq_f32(a, b);
        sqrt(a: Self::F) -> Self::F = vsqrtq_f32(a);
        zero_below(value: Self::F, test: Self::F, limit: Self::F) -> Self::F =
            vreinterpretq_f32_u32(vbicq_u32(vreinterpretq_u32_f32(value), vcltq_f32(test, limit)));

        word(value: u32) -> Self::I = vdupq_n_u32(value);
        and(a: Self::I, b: Self::I) -> Self::I = vandq_u32(a, b);
        or(a: Self::I, b: Self::I) -> Self::I = vorrq_u32(a, b);
        xor(a: Self::I, b: Self::I) -> Self::I = veorq_u32(a, b);
        shift_left(a: Self::I, bits: u32) -> Self::I =
            vshlq_u32(a, vdupq_n_s32(bits.cast_signed()));
        shift_right(a: Self::I, bits: u32) -> Self::I =
            vshlq_u32(a, vdupq_n_s32(-bits.cast_signed()));
        add_words(a: Self::I, b: Self::I) -> Self::I = vaddq_u32(a, b);
        max_words(a: Self::I, b: Self::I) -> Self::I = vmaxq_u32(a, b);
        mul_words(a: Self::I, b: Self::I) -> Self::I = vmulq_u32(a, b);
        look_up(table: &[u8; 16], indexes: Self::I) -> Self::I =
            vreinterpretq_u32_u8(vqtbl1q_u8(must_cast(*table), vreinterpretq_u8_u32(indexes)));

        to_floats(signed: Self::I) -> Self::F = vcvtq_f32_s32(vreinterpretq_s32_u32(signed));
        round(a: Self::F) -> Self::I = vreinterpretq_u32_s32(vcvtnq_s32_f32(a));
        low_halves(a: Self::I) -> Self::F = widen(vmovn_u32(a));
        halves(halves: &[u16; MOST_LANES]) -> Self::F = widen(vld1_u16(halves.as_ptr()));
        signed_bytes(bytes: &[u8; MOST_LANES]) -> Self::I = {
            let wider = vmovl_s8(vld1_s8(bytes.as_ptr().cast()));
            vreinterpretq_u32_s32(vmovl_s16(vget_low_s16(wider)))
        };

        dot_bytes(sums: Self::I, weights: Self::I, bytes: Self::I) -> Self::I =
            signed_dot(sums, weights, bytes);
        dot_pairs(sums: Self::I, weights: Self::I, pairs: Self::I) -> Self::I = {
            let (a, b) = (vreinterpretq_s16_u32(weights), vreinterpretq_s16_u32(pairs));
            let low = vmull_s16(vget_low_s16(a), vget_low_s16(b));
            vaddq_u32(sums, vreinterpretq_u32_s32(vpaddq_s32(low, vmull_high_s16(a, b))))
        };

        pair_words(words: [Self::I; 2]) -> [Self::I; 2] =
            [vzip1q_u32(words[0], words[1]), vzip2q_u32(words[0], words[1])];
        pair_sums(sums: [Self::I; 2]) -> [Self::I; 2] = {
            let [a, b] = must_cast(sums);
            must_cast([vzip1q_u64(a, b), vzip2q_u64(a, b)])
        };
        dot_matrices(sums: [Self::I; 2], weights: [Self::I; 2], tokens: [[u32; 2]; 2])
            -> [Self::I; 2] = {
            assert!(I8MM, "these instructions have no matrix products");
            let bytes = must_cast(tokens);
            [matrix_product(sums[0], bytes, weights[0]), matrix_product(sums[1], bytes, weights[1])]
        };

        transpose(square: &mut [Self::I; MOST_LANES]) = {
            let [a, b, c, d, ..] = *square;
            let (ac_low, ac_high) = (vzip1q_u32(a, c), vzip2q_u32(a, c));
            let (bd_low, bd_high) = (vzip1q_u32(b, d), vzip2q_u32(b, d));
            (square[0], square[1]) = (vzip1q_u32(ac_low, bd_low), vzip2q_u32(ac_low, bd_low));
            (square[2], square[3]) = (vzip1q_u32(ac_high, bd_high), vzip2q_u32(ac_high, bd_high));
        };

        prefetch_l1(address: *const u8) =
            asm!("prfm pldl1keep, [{}]", in(reg) address, options(readonly, nostack));
        prefetch_l2(address: *const u8) =
            asm!("prfm pldl2keep, [{}]", in(reg) address, options(readonly, nostack));
    }
}

/// Stable Rust has no intrinsic for this.
#[inline]
#[target_feature(enable = "neon,dotprod")]
fn signed_dot(mut sums: uint32x4_t, weights: uint32x4_t, bytes: uint32x4_t) -> uint32x4_t {
    // SAFETY: the instruction is enabled, and touches only these registers.
    unsafe {
        asm!(
            "sdot {:v}.4s, {:v}.16b, {:v}.16b",
            inout(vreg) sums, in(vreg) weights, in(vreg) bytes,
            options(pure, nomem, nostack, preserves_flags),
        );
    }
    sums
}

/// Adds the products of two tokens' eight bytes with those of two rows, by token and then row.
#[inline]
#[target_feature(enable = "neon,i8mm")]
fn matrix_product(mut sums: uint32x4_t, tokens: uint32x4_t, rows: uint32x4_t) -> uint32x4_t {
    // SAFETY: the instruction is enabled, and touches only these registers.
    unsafe {
        asm!(
            "smmla {:v}.4s, {:v}.16b, {:v}.16b",
            inout(vreg) sums, in(vreg) tokens, in(vreg) rows,
            options(pure, nomem, nostack, preserves_flags),
        );
    }
    sums
}

/// Four 16-bit floats.
#[inline(always)]
fn widen(halves: uint16x4_t) -> float32x4_t {
    let floats;
    // SAFETY: every 64-bit Arm has the instruction, and it touches only these registers.
    unsafe {
        asm!(
            "fcvtl {:v}.4s, {:v}.4h",
            lateout(vreg) floats, in(vreg) halves,
            options(pure, nomem, nostack, preserves_flags),
        );
    }
    floats
}
