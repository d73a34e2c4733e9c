//! The product of Q8_0 weights and float activations, in AVX2.
//!
//! Sixteen weight rows at a time are widened to 16 bits and transposed, so that a vector holds one
//! pair of columns from eight rows. Each pair of activations is then broadcast against them, which
//! needs no horizontal sums and applies the block scales to eight rows at once. Activations keep
//! 16 bits where llama.cpp's keep 8, and a token's result does not depend on its neighbours.

use std::arch::x86_64::*;
use std::array::from_fn;

use super::kernel::Kernel;
use super::operands::{BLOCK, Q8Block};
use crate::x86::{Avx2, cast, prefetch};

const PANEL_ROWS: usize = 16;
/// With a panel's two vectors, this many tokens' sums fill half of the registers.
const TILE_TOKENS: usize = 4;

#[derive(Clone, Copy, Default)]
pub(super) struct ActivationBlock {
    /// Two 16-bit values each: of every four columns the first and third, then the other two.
    pairs: [i32; BLOCK / 2],
    scale: f32,
}

/// One block of a panel, as two vectors of eight rows.
#[derive(Clone, Copy)]
pub(super) struct WideBlock {
    pairs: [[__m256i; 2]; BLOCK / 2],
    scales: [__m256; 2],
}

impl Kernel for Avx2 {
    type Activation = ActivationBlock;
    type Rearranged = WideBlock;
    type Sums = [f32; PANEL_ROWS];
    const NAME: &'static str = "AVX2";
    const ACTIVATION_BITS: u32 = i16::BITS;
    const PANEL_ROWS: usize = PANEL_ROWS;
    const TILE_TOKENS: usize = TILE_TOKENS;
    const BLANK: WideBlock = WideBlock {
        pairs: [[cast!([0; 8], [i32; 8] => __m256i); 2]; BLOCK / 2],
        scales: [cast!([0.0; 8], [f32; 8] => __m256); 2],
    };

    #[inline]
    fn quantise(self, values: &[f32; BLOCK]) -> ActivationBlock {
        // SAFETY: `self` proves that the processor has the instructions.
        unsafe { quantise(values) }
    }

    #[inline]
    fn rearrange(self, weights: &[Q8Block], stride: usize, chunk: &mut [WideBlock]) {
        // SAFETY: `self` proves that the processor has the instructions.
        unsafe { rearrange(weights, stride, chunk) }
    }

    #[inline]
    fn add_tile(self, chunk: &[WideBlock], tile: &[ActivationBlock], sums: &mut [Self::Sums]) {
        // SAFETY: `self` proves that the processor has the instructions.
        unsafe { add_tile(chunk, tile, sums) }
    }

    #[inline]
    fn prefetch(first: *const Q8Block, blocks: usize) {
        prefetch(first, blocks);
    }
}

#[target_feature(enable = "avx2,fma,f16c")]
fn quantise(values: &[f32; BLOCK]) -> ActivationBlock {
    let [a, b, c, d] = cast!(*values, [f32; BLOCK] => [__m256; 4]);
    let size = |v| _mm256_andnot_ps(_mm256_set1_ps(-0.0), v);
    let top = _mm256_max_ps(_mm256_max_ps(size(a), size(b)), _mm256_max_ps(size(c), size(d)));
    let top = _mm_max_ps(_mm256_castps256_ps128(top), _mm256_extractf128_ps::<1>(top));
    let top = _mm_max_ps(top, _mm_movehl_ps(top, top));
    let scale = _mm_cvtss_f32(_mm_max_ss(top, _mm_movehdup_ps(top))) / f32::from(i16::MAX);
    let inverse = _mm256_set1_ps(if scale >= f32::MIN_POSITIVE { 1.0 / scale } else { 0.0 });
    let round = |v| _mm256_cvtps_epi32(_mm256_mul_ps(v, inverse));
    let pack = |low, high| {
        // 0xD8 swaps the middle two of four elements.
        let in_order =
            _mm256_permute4x64_epi64::<0xD8>(_mm256_packs_epi32(round(low), round(high)));
        _mm256_shufflehi_epi16::<0xD8>(_mm256_shufflelo_epi16::<0xD8>(in_order))
    };
    ActivationBlock {
        pairs: cast!([pack(a, b), pack(c, d)], [__m256i; 2] => [i32; BLOCK / 2]),
        scale,
    }
}

#[target_feature(enable = "avx2,fma,f16c")]
fn rearrange(weights: &[Q8Block], stride: usize, chunk: &mut [WideBlock]) {
    for (offset, block) in chunk.iter_mut().enumerate() {
        for half in 0..2 {
            widen(from_fn(|row| &weights[(half * 8 + row) * stride + offset]), block, half);
        }
    }
}

#[target_feature(enable = "avx2,fma,f16c")]
fn add_tile(chunk: &[WideBlock], tile: &[ActivationBlock], sums: &mut [[f32; PANEL_ROWS]]) {
    let tile = tile.as_chunks().0;
    match sums.len() {
        1 => add_tokens::<1>(chunk, tile, sums),
        2 => add_tokens::<2>(chunk, tile, sums),
        3 => add_tokens::<3>(chunk, tile, sums),
        _ => add_tokens::<TILE_TOKENS>(chunk, tile, sums),
    }
}

#[inline]
#[target_feature(enable = "avx2,fma,f16c")]
fn widen(rows: [&Q8Block; 8], wide: &mut WideBlock, half: usize) {
    let scales = from_fn(|row| rows[row].scale_f16);
    wide.scales[half] = _mm256_cvtph_ps(cast!(scales, [u16; 8] => __m128i));
    let side_of =
        |row: usize, side: usize| cast!(rows[row].values, [i8; BLOCK] => [__m128i; 2])[side];
    for side in 0..2 {
        // Two 4×4 transposes of four-column groups: rows 0 to 3 in the low lane, 4 to 7 in the high.
        let joined = |row| _mm256_set_m128i(side_of(row + 4, side), side_of(row, side));
        let (a, b, c, d) = (joined(0), joined(1), joined(2), joined(3));
        let (ab_low, ab_high) = (_mm256_unpacklo_epi32(a, b), _mm256_unpackhi_epi32(a, b));
        let (cd_low, cd_high) = (_mm256_unpacklo_epi32(c, d), _mm256_unpackhi_epi32(c, d));
        let groups = [
            _mm256_unpacklo_epi64(ab_low, cd_low),
            _mm256_unpackhi_epi64(ab_low, cd_low),
            _mm256_unpacklo_epi64(ab_high, cd_high),
            _mm256_unpackhi_epi64(ab_high, cd_high),
        ];
        for (group, bytes) in groups.into_iter().enumerate() {
            let pair = side * 8 + group * 2;
            wide.pairs[pair][half] = _mm256_srai_epi16::<8>(_mm256_slli_epi16::<8>(bytes));
            wide.pairs[pair + 1][half] = _mm256_srai_epi16::<8>(bytes);
        }
    }
}

#[inline(never)]
#[target_feature(enable = "avx2,fma,f16c")]
fn add_tokens<const TOKENS: usize>(
    wide: &[WideBlock],
    tile: &[[ActivationBlock; TILE_TOKENS]],
    sums: &mut [[f32; PANEL_ROWS]],
) {
    let sums = &mut sums[..TOKENS];
    for (weights, activations) in wide.iter().zip(tile) {
        // A block's sum is at most 32 × 2⁷ × 2¹⁵, well within 32 bits.
        let mut exact = [[_mm256_setzero_si256(); 2]; TOKENS];
        for pair in 0..BLOCK / 2 {
            for token in 0..TOKENS {
                let both = _mm256_set1_epi32(activations[token].pairs[pair]);
                for (exact, weights) in exact[token].iter_mut().zip(weights.pairs[pair]) {
                    *exact = in_order(_mm256_add_epi32(*exact, _mm256_madd_epi16(weights, both)));
                }
            }
        }
        for token in 0..TOKENS {
            let mut total = cast!(sums[token], [f32; PANEL_ROWS] => [__m256; 2]);
            for half in 0..2 {
                let scale =
                    _mm256_mul_ps(weights.scales[half], _mm256_set1_ps(activations[token].scale));
                total[half] =
                    _mm256_fmadd_ps(_mm256_cvtepi32_ps(exact[token][half]), scale, total[half]);
            }
            sums[token] = cast!(total, [__m256; 2] => [f32; PANEL_ROWS]);
        }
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
