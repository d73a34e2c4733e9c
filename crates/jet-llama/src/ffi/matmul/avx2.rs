//! The product of Q8_0 weights and float activations, in AVX2.
//!
//! Sixteen weight rows at a time are widened to 16 bits and transposed, so that a vector holds one
//! pair of columns from eight rows. Each pair of activations is then broadcast against them, which
//! needs no horizontal sums and applies the block scales to eight rows at once. Activations keep
//! 16 bits where llama.cpp's keep 8, and a token's result does not depend on its neighbours.

use std::arch::x86_64::*;
use std::array::from_fn;
use std::mem::transmute;

/// The columns that share a scale.
pub(super) const BLOCK: usize = 32;
pub(super) const PANEL_ROWS: usize = 16;
/// With a panel's two vectors, this many tokens' sums fill half of the registers.
const TILE_TOKENS: usize = 4;
/// So many blocks of a widened panel fill half of a 32 KiB first-level cache.
const CHUNK_BLOCKS: usize = 16;

/// ggml's `block_q8_0`.
#[derive(Clone, Copy)]
#[repr(C)]
pub(super) struct WeightBlock {
    scale_f16: u16,
    values: [i8; BLOCK],
}

#[derive(Clone, Copy, Default)]
pub(super) struct ActivationBlock {
    /// Two 16-bit values each: of every four columns the first and third, then the other two.
    pairs: [i32; BLOCK / 2],
    scale: f32,
}

/// One block of a panel, as two vectors of eight rows.
#[derive(Clone, Copy)]
struct WideBlock {
    pairs: [[__m256i; 2]; BLOCK / 2],
    scales: [__m256; 2],
}

#[derive(Debug, Clone, Copy)]
pub(super) struct Shape {
    pub rows: usize,
    /// Blocks in a row.
    pub blocks: usize,
    pub tokens: usize,
}

impl Shape {
    pub fn activation_blocks(self) -> usize {
        self.blocks * self.tokens.next_multiple_of(TILE_TOKENS)
    }

    /// Activations lie in the order in which they are read: by chunk, tile, block and token.
    pub fn activation_index(self, token: usize, block: usize) -> usize {
        let chunk_start = block - block % CHUNK_BLOCKS;
        let chunk_blocks = CHUNK_BLOCKS.min(self.blocks - chunk_start);
        let within_chunk = token / TILE_TOKENS * chunk_blocks + block % CHUNK_BLOCKS;
        chunk_start * self.tokens.next_multiple_of(TILE_TOKENS)
            + within_chunk * TILE_TOKENS
            + token % TILE_TOKENS
    }
}

pub(super) fn is_available() -> bool {
    is_x86_feature_detected!("avx2")
        && is_x86_feature_detected!("fma")
        && is_x86_feature_detected!("f16c")
}

/// Reinterprets plain numbers as vectors, or the reverse. The compiler checks the sizes.
macro_rules! cast {
    ($value:expr, $from:ty => $to:ty) => {{
        let value = $value;
        // SAFETY: both types are integers, floats or vectors of them, for which any bits are valid.
        unsafe { transmute::<$from, $to>(value) }
    }};
}

#[target_feature(enable = "avx2,fma,f16c")]
pub(super) fn quantise(values: &[f32; BLOCK]) -> ActivationBlock {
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

/// Sets each token's `sums` to its products with a panel's rows.
#[target_feature(enable = "avx2,fma,f16c")]
pub(super) fn multiply_panel(
    shape: Shape,
    panel: &[WeightBlock],
    activations: &[ActivationBlock],
    sums: &mut [[f32; PANEL_ROWS]],
) {
    sums.fill([0.0; PANEL_ROWS]);
    let zero = WideBlock {
        pairs: [[_mm256_setzero_si256(); 2]; BLOCK / 2],
        scales: [_mm256_setzero_ps(); 2],
    };
    let mut wide = [zero; CHUNK_BLOCKS];
    for start in (0..shape.blocks).step_by(CHUNK_BLOCKS) {
        let wide = &mut wide[..CHUNK_BLOCKS.min(shape.blocks - start)];
        for (offset, wide) in wide.iter_mut().enumerate() {
            for half in 0..2 {
                widen(
                    from_fn(|row| &panel[(half * 8 + row) * shape.blocks + start + offset]),
                    wide,
                    half,
                );
            }
        }
        let tiles =
            activations[shape.activation_index(0, start)..].as_chunks().0.chunks(wide.len());
        for (tile, sums) in tiles.zip(sums.chunks_mut(TILE_TOKENS)) {
            match sums.len() {
                1 => add_tile::<1>(wide, tile, sums),
                2 => add_tile::<2>(wide, tile, sums),
                3 => add_tile::<3>(wide, tile, sums),
                _ => add_tile::<TILE_TOKENS>(wide, tile, sums),
            }
        }
    }
}

#[inline]
#[target_feature(enable = "avx2,fma,f16c")]
fn widen(rows: [&WeightBlock; 8], wide: &mut WideBlock, half: usize) {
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
fn add_tile<const TOKENS: usize>(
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
                for half in 0..2 {
                    let products = _mm256_madd_epi16(weights.pairs[pair][half], both);
                    exact[token][half] = in_order(_mm256_add_epi32(exact[token][half], products));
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

#[cfg(test)]
mod tests {
    use super::*;

    fn noise(seed: usize) -> f32 {
        (seed as f32 * 12.9898).sin()
    }

    #[test]
    fn every_shape_equals_the_plain_product() {
        assert!(is_available(), "Jet's x86 builds need AVX2");
        for (blocks, tokens) in
            [1, 3, 16, 17, 40].into_iter().flat_map(|b| (1..10).map(move |t| (b, t)))
        {
            let shape = Shape { rows: PANEL_ROWS, blocks, tokens };
            // Scales of 1, 2 and 4; the first block holds the extreme value throughout.
            let weight = |i: usize| WeightBlock {
                scale_f16: 0x3C00 + 0x400 * (i % 3) as u16,
                values: from_fn(
                    |j| if i == 0 { -128 } else { (noise(i * BLOCK + j) * 127.0) as i8 },
                ),
            };
            let panel: Vec<_> = (0..PANEL_ROWS * blocks).map(weight).collect();
            let input = |token: usize, block: usize| -> [f32; BLOCK] {
                match block {
                    0 => [-1.0; BLOCK],
                    1 => [0.0; BLOCK],
                    _ => from_fn(|j| noise(7 + (token * blocks + block) * BLOCK + j)),
                }
            };
            let mut activations = vec![ActivationBlock::default(); shape.activation_blocks()];
            let mut sums = vec![[f32::NAN; PANEL_ROWS]; tokens];
            // SAFETY: the processor's features were checked above.
            unsafe {
                for (token, block) in (0..tokens).flat_map(|t| (0..blocks).map(move |b| (t, b))) {
                    activations[shape.activation_index(token, block)] =
                        quantise(&input(token, block));
                }
                multiply_panel(shape, &panel, &activations, &mut sums);
            }
            for (token, row) in (0..tokens).flat_map(|t| (0..PANEL_ROWS).map(move |r| (t, r))) {
                let term = |block: usize| -> f64 {
                    let index = row * blocks + block;
                    let products = panel[index].values.into_iter().zip(input(token, block));
                    products.map(|(w, a)| f64::from(w) * f64::from(a)).sum::<f64>()
                        * f64::from(1 << (index % 3))
                };
                let (found, exact) =
                    (f64::from(sums[token][row]), (0..blocks).map(term).sum::<f64>());
                assert!(
                    (found - exact).abs() < 0.5,
                    "{shape:?}, token {token}, row {row}: {found} for {exact}"
                );
            }
        }
    }
}
