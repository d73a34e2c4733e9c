//! The product of Q8_0 weights and float activations, in AVX-512 VNNI.
//!
//! Weights are transposed so that a vector holds four columns from sixteen rows, and each four
//! activations are broadcast against them. Activations keep 8 bits, as llama.cpp's do. The
//! instruction wants one side unsigned, so the weights are raised by 128, and each block's sum
//! starts from the amount that undoes it.

use std::arch::x86_64::*;
use std::array::from_fn;

use super::kernel::Kernel;
use super::operands::{BLOCK, Q8Block};
use crate::x86::{Vnni, cast, prefetch};

const PANEL_ROWS: usize = 32;
/// This many tokens' integer and float sums fill 24 of the 32 registers.
const TILE_TOKENS: usize = 6;

#[derive(Clone, Copy, Default)]
pub(super) struct ActivationBlock {
    /// Four 8-bit values each.
    quads: [i32; BLOCK / 4],
    /// -128 times the sum of the values.
    correction: i32,
    scale: f32,
}

/// One block of a panel, as two vectors of sixteen rows.
#[derive(Clone, Copy)]
pub(super) struct TransposedBlock {
    quads: [[__m512i; 2]; BLOCK / 4],
    scales: [__m512; 2],
}

impl Kernel for Vnni {
    type Activation = ActivationBlock;
    type Rearranged = TransposedBlock;
    type Sums = [f32; PANEL_ROWS];
    const NAME: &'static str = "AVX-512 VNNI";
    const ACTIVATION_BITS: u32 = i8::BITS;
    const PANEL_ROWS: usize = PANEL_ROWS;
    const TILE_TOKENS: usize = TILE_TOKENS;
    const BLANK: TransposedBlock = TransposedBlock {
        quads: [[cast!([0; 16], [i32; 16] => __m512i); 2]; BLOCK / 4],
        scales: [cast!([0.0; 16], [f32; 16] => __m512); 2],
    };

    #[inline]
    fn quantise(self, values: &[f32; BLOCK]) -> ActivationBlock {
        // SAFETY: `self` proves that the processor has the instructions.
        unsafe { quantise(values) }
    }

    #[inline]
    fn rearrange(self, weights: &[Q8Block], stride: usize, chunk: &mut [TransposedBlock]) {
        // SAFETY: `self` proves that the processor has the instructions.
        unsafe { rearrange(weights, stride, chunk) }
    }

    #[inline]
    fn add_tile(
        self,
        chunk: &[TransposedBlock],
        tile: &[ActivationBlock],
        sums: &mut [Self::Sums],
    ) {
        // SAFETY: `self` proves that the processor has the instructions.
        unsafe { add_tile(chunk, tile, sums) }
    }

    #[inline]
    fn prefetch(first: *const Q8Block, blocks: usize) {
        prefetch(first, blocks);
    }
}

#[target_feature(enable = "avx512f,avx512bw,avx512dq,avx512vnni")]
fn quantise(values: &[f32; BLOCK]) -> ActivationBlock {
    let [low, high] = cast!(*values, [f32; BLOCK] => [__m512; 2]);
    let top = _mm512_reduce_max_ps(_mm512_max_ps(_mm512_abs_ps(low), _mm512_abs_ps(high)));
    let scale = top / f32::from(i8::MAX);
    let inverse = _mm512_set1_ps(if scale >= f32::MIN_POSITIVE { 1.0 / scale } else { 0.0 });
    let round = |values| _mm512_cvtps_epi32(_mm512_mul_ps(values, inverse));
    let (low, high) = (round(low), round(high));
    let bytes = [_mm512_cvtsepi32_epi8(low), _mm512_cvtsepi32_epi8(high)];
    ActivationBlock {
        quads: cast!(bytes, [__m128i; 2] => [i32; BLOCK / 4]),
        // Values that are not finite round to the lowest integer.
        correction: _mm512_reduce_add_epi32(_mm512_add_epi32(low, high)).wrapping_mul(-128),
        scale,
    }
}

#[target_feature(enable = "avx512f,avx512bw,avx512dq,avx512vnni")]
fn rearrange(weights: &[Q8Block], stride: usize, chunk: &mut [TransposedBlock]) {
    for half in 0..2 {
        let rows: [_; 16] = from_fn(|row| &weights[(half * 16 + row) * stride..][..chunk.len()]);
        for (offset, block) in chunk.iter_mut().enumerate() {
            transpose(from_fn(|row| &rows[row][offset]), block, half);
        }
    }
}

#[target_feature(enable = "avx512f,avx512bw,avx512dq,avx512vnni")]
fn add_tile(chunk: &[TransposedBlock], tile: &[ActivationBlock], sums: &mut [[f32; PANEL_ROWS]]) {
    let tile = tile.as_chunks().0;
    match sums.len() {
        1 => add_tokens::<1>(chunk, tile, sums),
        2 => add_tokens::<2>(chunk, tile, sums),
        3 => add_tokens::<3>(chunk, tile, sums),
        4 => add_tokens::<4>(chunk, tile, sums),
        5 => add_tokens::<5>(chunk, tile, sums),
        _ => add_tokens::<TILE_TOKENS>(chunk, tile, sums),
    }
}

#[inline]
#[target_feature(enable = "avx512f,avx512bw,avx512dq,avx512vnni")]
fn transpose(rows: [&Q8Block; 16], block: &mut TransposedBlock, half: usize) {
    let scales = from_fn(|row| rows[row].scale_f16);
    block.scales[half] = _mm512_cvtph_ps(cast!(scales, [u16; 16] => __m256i));
    let values = |row: usize| cast!(rows[row].values, [i8; BLOCK] => __m256i);
    let pair = |row| _mm512_inserti64x4::<1>(_mm512_castsi256_si512(values(row)), values(row + 4));
    // Each lane gets sixteen columns of every fourth row: 0x88 picks the even lanes of two
    // vectors, and 0xDD the odd ones.
    let lanes: [_; 4] = from_fn(|row| {
        let (upper, lower) = (pair(row), pair(row + 8));
        [_mm512_shuffle_i32x4::<0x88>(upper, lower), _mm512_shuffle_i32x4::<0xDD>(upper, lower)]
    });
    for (side, target) in block.quads.chunks_exact_mut(4).enumerate() {
        // A 4×4 transpose of four-column groups within each lane.
        let [a, b, c, d] = from_fn(|row| lanes[row][side]);
        let (ab_low, ab_high) = (_mm512_unpacklo_epi32(a, b), _mm512_unpackhi_epi32(a, b));
        let (cd_low, cd_high) = (_mm512_unpacklo_epi32(c, d), _mm512_unpackhi_epi32(c, d));
        let quads = [
            _mm512_unpacklo_epi64(ab_low, cd_low),
            _mm512_unpackhi_epi64(ab_low, cd_low),
            _mm512_unpacklo_epi64(ab_high, cd_high),
            _mm512_unpackhi_epi64(ab_high, cd_high),
        ];
        for (target, signed) in target.iter_mut().zip(quads) {
            target[half] = _mm512_xor_si512(signed, _mm512_set1_epi8(-128));
        }
    }
}

#[inline(never)]
#[target_feature(enable = "avx512f,avx512bw,avx512dq,avx512vnni")]
fn add_tokens<const TOKENS: usize>(
    chunk: &[TransposedBlock],
    tile: &[[ActivationBlock; TILE_TOKENS]],
    sums: &mut [[f32; PANEL_ROWS]],
) {
    let mut totals: [_; TOKENS] =
        from_fn(|token| cast!(sums[token], [f32; PANEL_ROWS] => [__m512; 2]));
    for (weights, activations) in chunk.iter().zip(tile) {
        let mut exact: [_; TOKENS] =
            from_fn(|token| [_mm512_set1_epi32(activations[token].correction); 2]);
        for quad in 0..BLOCK / 4 {
            for token in 0..TOKENS {
                let four = _mm512_set1_epi32(activations[token].quads[quad]);
                for (exact, weights) in exact[token].iter_mut().zip(weights.quads[quad]) {
                    *exact = _mm512_dpbusd_epi32(*exact, weights, four);
                }
            }
        }
        for token in 0..TOKENS {
            let token_scale = _mm512_set1_ps(activations[token].scale);
            for half in 0..2 {
                let scale = _mm512_mul_ps(weights.scales[half], token_scale);
                let exact = _mm512_cvtepi32_ps(exact[token][half]);
                totals[token][half] = _mm512_fmadd_ps(exact, scale, totals[token][half]);
            }
        }
    }
    for (sums, totals) in sums.iter_mut().zip(totals) {
        *sums = cast!(totals, [__m512; 2] => [f32; PANEL_ROWS]);
    }
}
