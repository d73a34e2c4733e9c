//! Attention for a tile of tokens, in AVX2.
//!
//! Each lane of a vector is one token, and keys and values are broadcast against them. So the cells
//! need not be neighbours, and only those that some token of the tile can see are visited. Sums are
//! floats, and the softmax is kept up to date a chunk of cells at a time.

use std::arch::x86_64::*;
use std::array::from_fn;

use super::inputs::Rows;
use crate::exp::exp_of_negative;
use crate::x86::cast;

pub(super) const VECTOR: usize = 8;
pub(super) const TILE_TOKENS: usize = 2 * VECTOR;
/// So many keys and values of a usual head, as floats, fill half of a 32 KiB first-level cache.
const CHUNK_CELLS: usize = 32;
/// Rows of a product that are summed together, in eight registers.
const ROWS: usize = 4;
/// Minus infinity in 16 bits.
const HIDDEN: u16 = 0xFC00;

/// A value for each token of the tile.
#[derive(Clone, Copy)]
#[repr(align(64))]
struct Lanes([f32; TILE_TOKENS]);

const ZERO: Lanes = Lanes([0.0; TILE_TOKENS]);

/// The cells that a tile can see, with each token's 16-bit bias, in whole groups of `ROWS`.
#[derive(Default)]
pub(super) struct Visible(Vec<(usize, [u16; TILE_TOKENS])>);

impl Visible {
    pub fn all(&mut self, cells: usize) {
        self.set((0..cells).map(|cell| (cell, [0; TILE_TOKENS])));
    }

    /// `mask` has a row of biases for each token.
    #[target_feature(enable = "avx2")]
    pub fn under(&mut self, mask: &[&[u16]]) {
        let mut seen = vec![0; mask[0].len()];
        for row in mask {
            seen.iter_mut().zip(*row).for_each(|(seen, bias)| *seen |= bias ^ HIDDEN);
        }
        let biases = |cell: usize| from_fn(|lane| mask.get(lane).map_or(HIDDEN, |row| row[cell]));
        self.set((0..seen.len()).filter(|&cell| seen[cell] != 0).map(|cell| (cell, biases(cell))));
    }

    fn set(&mut self, cells: impl Iterator<Item = (usize, [u16; TILE_TOKENS])>) {
        self.0.clear();
        self.0.extend(cells);
        // The padding repeats a cell in use, since an unused one may hold NaN.
        if let Some(&(cell, _)) = self.0.first() {
            self.0.resize(self.0.len().next_multiple_of(ROWS), (cell, [HIDDEN; TILE_TOKENS]));
        }
    }
}

/// One query head's progress through the cells.
#[derive(Clone)]
pub(super) struct Head {
    queries: Vec<Lanes>,
    /// The values so far, weighted by `exp(score - top)`, and the sum of those weights.
    weighted: Vec<Lanes>,
    total: Lanes,
    top: Lanes,
}

impl Head {
    pub fn new(key_width: usize, value_width: usize) -> Self {
        let (queries, weighted) = (vec![ZERO; key_width], vec![ZERO; value_width]);
        Self { queries, weighted, total: ZERO, top: ZERO }
    }

    pub fn start<'a>(&mut self, queries: impl Iterator<Item = &'a [f32]>, scale: f32) {
        for (lane, query) in queries.enumerate() {
            self.queries.iter_mut().zip(query).for_each(|(to, value)| to.0[lane] = value * scale);
        }
        self.weighted.fill(ZERO);
        // Finite, so that a hidden cell's score stays below it.
        (self.total, self.top) = (ZERO, Lanes([f32::MIN; TILE_TOKENS]));
    }

    /// A token that sees nothing gets zeros, as in llama.cpp.
    pub fn finish(&self, lane: usize, output: &mut [f32]) {
        let total = self.total.0[lane];
        let inverse = if total == 0.0 { 0.0 } else { 1.0 / total };
        output.iter_mut().zip(&self.weighted).for_each(|(to, sum)| *to = sum.0[lane] * inverse);
    }

    /// Turns scores into weights, and returns the factor by which the earlier weights shrink.
    #[inline]
    #[target_feature(enable = "avx2,fma")]
    fn weigh(&mut self, scores: &mut [Lanes]) -> [__m256; 2] {
        let before = self.top;
        let mut top = vectors(before);
        for &score in &*scores {
            top = from_fn(|half| _mm256_max_ps(top[half], vectors(score)[half]));
        }
        self.top = lanes(top);
        let top = self.top;
        let relative = |scores: &Lanes| {
            let mut weights = ZERO;
            for lane in 0..TILE_TOKENS {
                let gap = scores.0[lane] - top.0[lane];
                // Tiny weights become zero, since denormal products are slow.
                weights.0[lane] = if gap < -40.0 { 0.0 } else { exp_of_negative(gap) };
            }
            weights
        };
        let shrink = vectors(relative(&before));
        let mut total = from_fn(|half| _mm256_mul_ps(vectors(self.total)[half], shrink[half]));
        for score in scores {
            *score = relative(score);
            total = from_fn(|half| _mm256_add_ps(total[half], vectors(*score)[half]));
        }
        self.total = lanes(total);
        shrink
    }
}

/// One chunk's keys and values as floats, which all heads of a group share.
pub(super) struct Workspace {
    /// By group of cells, then column.
    keys: Vec<[f32; ROWS]>,
    /// By group of columns, then cell.
    values: Vec<[[f32; ROWS]; CHUNK_CELLS]>,
}

impl Workspace {
    /// The widths are multiples of `VECTOR`.
    pub fn new(key_width: usize, value_width: usize) -> Self {
        Self {
            keys: vec![[0.0; ROWS]; CHUNK_CELLS / ROWS * key_width],
            values: vec![[[0.0; ROWS]; CHUNK_CELLS]; value_width / ROWS],
        }
    }

    /// Takes `heads` through the visible cells. They share the keys and values of `key_head`.
    #[target_feature(enable = "avx2,fma,f16c")]
    pub fn attend(
        &mut self,
        visible: &Visible,
        [keys, values]: [Rows<u16>; 2],
        key_head: usize,
        heads: &mut [Head],
    ) {
        let key_width = self.keys.len() / (CHUNK_CELLS / ROWS);
        let mut scores = [ZERO; CHUNK_CELLS];
        for chunk in visible.0.chunks(CHUNK_CELLS) {
            let groups = chunk.as_chunks::<ROWS>().0;
            for (index, group) in groups.iter().enumerate() {
                let mut cells = [(&[][..], &[][..]); ROWS];
                for (rows, &(cell, _)) in cells.iter_mut().zip(group) {
                    *rows = (keys.row(cell, key_head), values.row(cell, key_head));
                }
                self.load(index, key_width, cells);
            }
            let scores = &mut scores[..chunk.len()];
            for head in &mut *heads {
                let keys = self.keys.chunks_exact(key_width);
                for ((scores, group), keys) in
                    scores.as_chunks_mut::<ROWS>().0.iter_mut().zip(groups).zip(keys)
                {
                    let biases = from_fn(|row| {
                        let halves = cast!(group[row].1, [u16; TILE_TOKENS] => [__m128i; 2]);
                        from_fn(|half| _mm256_cvtph_ps(halves[half]))
                    });
                    *scores = add_products(biases, keys, &head.queries);
                }
                let shrink = head.weigh(scores);
                for (sums, values) in
                    head.weighted.as_chunks_mut::<ROWS>().0.iter_mut().zip(&self.values)
                {
                    let earlier = from_fn(|row| {
                        from_fn(|half| _mm256_mul_ps(vectors(sums[row])[half], shrink[half]))
                    });
                    *sums = add_products(earlier, values, scores);
                }
            }
        }
    }

    /// Widens the keys and values of the chunk's `index`th group of cells.
    #[inline]
    #[target_feature(enable = "avx2,f16c")]
    fn load(&mut self, index: usize, key_width: usize, cells: [(&[u16], &[u16]); ROWS]) {
        let widen = |halves| _mm256_cvtph_ps(cast!(halves, [u16; VECTOR] => __m128i));
        let keys = self.keys[index * key_width..][..key_width].as_chunks_mut::<VECTOR>().0;
        for (at, keys) in keys.iter_mut().enumerate() {
            let [a, b, c, d] = from_fn(|row| widen(cells[row].0.as_chunks().0[at]));
            // A 4×4 transpose in each half, then the halves in the order of their columns.
            let (ab_low, ab_high) = (_mm256_unpacklo_ps(a, b), _mm256_unpackhi_ps(a, b));
            let (cd_low, cd_high) = (_mm256_unpacklo_ps(c, d), _mm256_unpackhi_ps(c, d));
            let first = _mm256_shuffle_ps::<0x44>(ab_low, cd_low);
            let second = _mm256_shuffle_ps::<0xEE>(ab_low, cd_low);
            let third = _mm256_shuffle_ps::<0x44>(ab_high, cd_high);
            let fourth = _mm256_shuffle_ps::<0xEE>(ab_high, cd_high);
            let columns = [
                _mm256_permute2f128_ps::<0x20>(first, second),
                _mm256_permute2f128_ps::<0x20>(third, fourth),
                _mm256_permute2f128_ps::<0x31>(first, second),
                _mm256_permute2f128_ps::<0x31>(third, fourth),
            ];
            *keys = cast!(columns, [__m256; 4] => [[f32; ROWS]; VECTOR]);
        }
        for (row, (_, value)) in cells.into_iter().enumerate() {
            let groups = self.values.as_chunks_mut().0.iter_mut();
            for ([low, high], &halves) in groups.zip(value.as_chunks().0) {
                let at = index * ROWS + row;
                [low[at], high[at]] = cast!(widen(halves), __m256 => [[f32; ROWS]; 2]);
            }
        }
    }
}

/// Adds `scalars[i][row] × tokens[i]` to each row's sums, for every `i`.
#[inline]
#[target_feature(enable = "avx2,fma")]
fn add_products(
    mut sums: [[__m256; 2]; ROWS],
    scalars: &[[f32; ROWS]],
    tokens: &[Lanes],
) -> [Lanes; ROWS] {
    for (scalars, &tokens) in scalars.iter().zip(tokens) {
        for (sums, &scalar) in sums.iter_mut().zip(scalars) {
            for (sum, tokens) in sums.iter_mut().zip(vectors(tokens)) {
                *sum = _mm256_fmadd_ps(_mm256_set1_ps(scalar), tokens, *sum);
            }
        }
    }
    from_fn(|row| lanes(sums[row]))
}

#[inline(always)]
fn vectors(lanes: Lanes) -> [__m256; 2] {
    cast!(lanes.0, [f32; TILE_TOKENS] => [__m256; 2])
}

#[inline(always)]
fn lanes(vectors: [__m256; 2]) -> Lanes {
    Lanes(cast!(vectors, [__m256; 2] => [f32; TILE_TOKENS]))
}
