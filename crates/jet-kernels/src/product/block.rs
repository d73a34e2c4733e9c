//! A block of columns as the tiles read it, on the side of the weights and of the activations.
//!
//! `WORDS` is the words that a block's values fill: 8 as bytes, 16 as 16-bit integers and 32 as
//! floats. As pairs of 16 bits, the first and third of every four columns come before the other
//! two.

use bytemuck::{Pod, Zeroable, must_cast_slice};

use super::format::BLOCK;
use crate::simd::{MOST_LANES, Simd};

pub(super) const BYTES: usize = BLOCK / 4;
pub(super) const PAIRS: usize = BLOCK / 2;
pub(super) const FLOATS: usize = BLOCK;

/// A panel's chunk of bytes fills half of a first-level cache.
pub(super) const CHUNK_BLOCKS: usize = 16;
pub(super) const CHUNK: usize = CHUNK_BLOCKS * BLOCK;

/// A panel of weight rows is so many vectors wide, each of which holds a strip of the rows.
pub(super) const STRIPS: usize = 2;

/// What turns a format's integers into weights.
#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub(super) enum Scaling {
    /// `factors[0] × (integer - zero)`.
    Whole { zero: i32 },
    /// The same, with a factor for each half of the block.
    Halves { zero: i32 },
    /// `factors[0] × integer + factors[1]`.
    Offset,
}

/// One block of a panel.
#[derive(Clone, Copy)]
#[repr(C)]
pub(super) struct WeightBlock<S: Simd, const WORDS: usize> {
    pub words: [[S::I; STRIPS]; WORDS],
    pub factors: [[S::F; STRIPS]; 2],
}

// SAFETY: it is vectors of one size, so it has no padding and any bits are valid.
unsafe impl<S: Simd, const WORDS: usize> Pod for WeightBlock<S, WORDS> {}
// SAFETY: as for `Pod`.
unsafe impl<S: Simd, const WORDS: usize> Zeroable for WeightBlock<S, WORDS> {}

/// Blocks of 16-bit integers are scaled to this length, as vectors. Each value then fits, and so
/// does the product of two blocks in 32 bits.
const PAIRS_LENGTH: f32 = 32_760.0;
/// A shorter block counts as zeros, since its squares are too small to give its length.
const LEAST_LENGTH: f32 = 1e-17;

/// Quantises a block in each lane, and gives `take` each of its words. Returns the scale, and the
/// sum of each half of the integers. A NaN or an infinity spreads to the scale, and so the outputs.
#[inline(always)]
pub(super) fn to_integers<S: Simd, const WORDS: usize>(
    simd: S,
    columns: &[S::F; BLOCK],
    mut take: impl FnMut(usize, S::I),
) -> (S::F, [S::I; 2]) {
    // Four at a time, so that the steps need not wait for each other.
    let mut sizes = [simd.splat(0.0); 4];
    for four in columns.as_chunks::<4>().0 {
        for (size, &column) in sizes.iter_mut().zip(four) {
            *size = match WORDS {
                BYTES => larger(
                    simd,
                    *size,
                    simd.floats(simd.and(simd.bits(column), simd.word(!0 >> 1))),
                ),
                _ => simd.mul_add(column, column, *size),
            };
        }
    }
    let [a, b, c, d] = sizes;
    let (size, most) = match WORDS {
        BYTES => (larger(simd, larger(simd, a, b), larger(simd, c, d)), f32::from(i8::MAX)),
        _ => (simd.sqrt(simd.add(simd.add(a, b), simd.add(c, d))), PAIRS_LENGTH),
    };
    let inverse = simd.zero_below(simd.div(simd.splat(most), size), size, simd.splat(LEAST_LENGTH));
    let mut sums = [simd.word(0); 2];
    for (half, sum) in sums.iter_mut().enumerate() {
        for quad in 4 * half..4 * half + 4 {
            let mut integers = [simd.word(0); 4];
            for (integer, &column) in integers.iter_mut().zip(&columns[4 * quad..]) {
                *integer = simd.round(simd.mul(column, inverse));
                *sum = simd.add_words(*sum, *integer);
            }
            let [a, b, c, d] = integers;
            let (even, odd) = (join(simd, a, c), join(simd, b, d));
            if WORDS == BYTES {
                let low_bytes = simd.word(0x00FF_00FF);
                take(
                    quad,
                    simd.or(
                        simd.and(even, low_bytes),
                        simd.shift_left(simd.and(odd, low_bytes), 8),
                    ),
                );
            } else {
                take(2 * quad, even);
                take(2 * quad + 1, odd);
            }
        }
    }
    (simd.mul(size, simd.splat(1.0 / most)), sums)
}

/// The larger of two floats that are not negative. They are compared as bits, so NaN wins.
#[inline(always)]
fn larger<S: Simd>(simd: S, a: S::F, b: S::F) -> S::F {
    simd.floats(simd.max_words(simd.bits(a), simd.bits(b)))
}

#[inline(always)]
fn join<S: Simd>(simd: S, low: S::I, high: S::I) -> S::I {
    simd.or(simd.and(low, simd.word(0xFFFF)), simd.shift_left(high, 16))
}

/// One token's chunk of columns. Each array has an entry for each block.
#[derive(Clone, Copy)]
#[repr(C)]
pub(super) struct ActivationChunk<const WORDS: usize> {
    pub words: [[u32; CHUNK_BLOCKS]; WORDS],
    pub scales: [f32; CHUNK_BLOCKS],
    /// What each run of columns with one factor starts its sum from, to undo the weights' zero. For
    /// weights with an offset, the first is the bits of the block's sum, as a float.
    pub sums: [[u32; CHUNK_BLOCKS]; 2],
}

// SAFETY: it is numbers of one size, so it has no padding and any bits are valid.
unsafe impl<const WORDS: usize> Pod for ActivationChunk<WORDS> {}
// SAFETY: as for `Pod`.
unsafe impl<const WORDS: usize> Zeroable for ActivationChunk<WORDS> {}

impl<const WORDS: usize> ActivationChunk<WORDS> {
    #[inline(always)]
    pub fn quantise<S: Simd>(&mut self, simd: S, values: &[f32; CHUNK], scaling: Scaling) {
        for (index, values) in values.chunks_exact(S::LANES * BLOCK).enumerate() {
            let lanes = index * S::LANES..(index + 1) * S::LANES;
            let mut columns = [simd.splat(0.0); BLOCK];
            for (part, columns) in columns.chunks_exact_mut(S::LANES).enumerate() {
                let mut square = [simd.word(0); MOST_LANES];
                for lane in 0..S::LANES {
                    square[lane] =
                        simd.load(must_cast_slice(&values[lane * BLOCK + part * S::LANES..]));
                }
                simd.transpose(&mut square);
                for (column, bits) in columns.iter_mut().zip(square) {
                    *column = simd.floats(bits);
                }
            }
            if WORDS == FLOATS {
                for (words, column) in self.words.iter_mut().zip(columns) {
                    simd.store(column, &mut words[lanes.clone()]);
                }
                continue;
            }
            let (scale, [first, second]) = to_integers::<S, WORDS>(
                simd,
                &columns,
                #[inline(always)]
                |at, word| simd.store(word, &mut self.words[at][lanes.clone()]),
            );
            let both = simd.add_words(first, second);
            let sums = match scaling {
                Scaling::Whole { zero } => {
                    [simd.mul_words(both, simd.word((-zero).cast_unsigned())); 2]
                }
                Scaling::Halves { zero } => {
                    let undo = simd.word((-zero).cast_unsigned());
                    [simd.mul_words(first, undo), simd.mul_words(second, undo)]
                }
                Scaling::Offset => [simd.bits(simd.mul(simd.to_floats(both), scale)); 2],
            };
            simd.store(scale, &mut self.scales[lanes.clone()]);
            for (to, sums) in self.sums.iter_mut().zip(sums) {
                simd.store(sums, &mut to[lanes.clone()]);
            }
        }
    }
}
