//! A block of columns as the tiles read it, on the side of the weights and of the activations.
//!
//! `WORDS` is the words that a block's values fill: 8 as bytes, 16 as 16-bit integers and 32 as
//! floats. As pairs of 16 bits, the first and third of every four columns come before the other
//! two.

use bytemuck::{Pod, Zeroable};

use super::format::BLOCK;
use crate::simd::Simd;

pub(super) const BYTES: usize = BLOCK / 4;
pub(super) const PAIRS: usize = BLOCK / 2;
pub(super) const FLOATS: usize = BLOCK;

/// A panel's chunk of bytes fills half of a first-level cache.
pub(super) const CHUNK_BLOCKS: usize = 16;
pub(super) const CHUNK: usize = CHUNK_BLOCKS * BLOCK;

/// A panel of weight rows is so many vectors wide, each of which holds a strip of the rows.
pub(super) const STRIPS: usize = 2;

/// Whether blocks of so many words are multiplied into [narrow sums](Simd::HAS_NARROW_SUMS).
pub(super) const fn is_narrow<S: Simd, const WORDS: usize>() -> bool {
    WORDS == BYTES && S::HAS_NARROW_SUMS
}

/// Whether they go through [matrix products](Simd::HAS_MATRIX_PRODUCTS).
pub(super) const fn is_paired<S: Simd, const WORDS: usize>() -> bool {
    WORDS == BYTES && S::HAS_MATRIX_PRODUCTS
}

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

impl Scaling {
    pub const fn zero(self) -> i32 {
        match self {
            Self::Whole { zero } | Self::Halves { zero } => zero,
            Self::Offset => 0,
        }
    }
}

/// All that the tiles and the activations need to know of a format.
#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub(super) struct Encoding {
    /// Of the weights' integers.
    pub bits: u32,
    pub scaling: Scaling,
}

impl Encoding {
    /// The runs of words in a block that have a factor of their own.
    pub const fn parts(self) -> usize {
        if matches!(self.scaling, Scaling::Halves { .. }) { 2 } else { 1 }
    }

    /// The runs of words in a block after which narrow sums are widened. Sixteen products fit if no
    /// weight is more than 16 from the zero. A sum may wrap around on its way there.
    pub const fn narrow_runs(self) -> usize {
        if (1 << self.bits) - self.scaling.zero() > 16 { 2 } else { self.parts() }
    }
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
pub(super) const LEAST_LENGTH: f32 = 1e-17;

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
                BYTES => larger(simd, *size, magnitude(simd, column)),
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
            if WORDS == BYTES {
                take(quad, join_bytes(simd, integers));
            } else {
                take(2 * quad, join(simd, a, c));
                take(2 * quad + 1, join(simd, b, d));
            }
        }
    }
    (simd.mul(size, simd.splat(1.0 / most)), sums)
}

#[inline(always)]
pub(super) fn magnitude<S: Simd>(simd: S, value: S::F) -> S::F {
    simd.floats(simd.and(simd.bits(value), simd.word(!0 >> 1)))
}

/// The larger of two floats that are not negative. They are compared as bits, so NaN wins.
#[inline(always)]
pub(super) fn larger<S: Simd>(simd: S, a: S::F, b: S::F) -> S::F {
    simd.floats(simd.max_words(simd.bits(a), simd.bits(b)))
}

#[inline(always)]
pub(super) fn join<S: Simd>(simd: S, low: S::I, high: S::I) -> S::I {
    simd.or(simd.and(low, simd.word(0xFFFF)), simd.shift_left(high, 16))
}

/// The low bytes of four words, in one.
#[inline(always)]
pub(super) fn join_bytes<S: Simd>(simd: S, [a, b, c, d]: [S::I; 4]) -> S::I {
    let low_bytes = simd.word(0x00FF_00FF);
    let (even, odd) =
        (simd.and(join(simd, a, c), low_bytes), simd.and(join(simd, b, d), low_bytes));
    simd.or(even, simd.shift_left(odd, 8))
}
