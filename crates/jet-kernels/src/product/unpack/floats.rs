//! The formats that are not quantised.

use super::Unpack;
use super::strip::Strip;
use crate::product::block::{Encoding, FLOATS, PAIRS, Scaling, WeightBlock, to_integers};
use crate::product::format::{BLOCK, Format};
use crate::simd::Simd;

const SIGNED: Encoding = Encoding { bits: 16, scaling: Scaling::Whole { zero: 0 } };

pub(in crate::product) struct F32;

impl<S: Simd> Unpack<S, FLOATS> for F32 {
    const FORMAT: Format = Format::F32;
    const ENCODING: Encoding = SIGNED;

    #[inline(always)]
    fn unpack(strip: Strip<S>, start: usize, blocks: &mut [WeightBlock<S, FLOATS>], side: usize) {
        for (to, &word) in blocks[0].words.iter_mut().zip(&strip.words[start / 4..]) {
            to[side] = word;
        }
    }
}

/// F16, or with `IS_BF16` BF16.
pub(in crate::product) struct Float16<const IS_BF16: bool>;

impl<const IS_BF16: bool> Float16<IS_BF16> {
    const FORMAT: Format = if IS_BF16 { Format::BF16 } else { Format::F16 };

    #[inline(always)]
    fn columns<S: Simd>(strip: Strip<S>, start: usize) -> [S::F; BLOCK] {
        let simd = strip.simd;
        let mut columns = [simd.splat(0.0); BLOCK];
        for (to, &word) in columns.as_chunks_mut().0.iter_mut().zip(&strip.words[start / 4..][..16])
        {
            let high = simd.shift_right(word, 16);
            *to = match IS_BF16 {
                true => {
                    [simd.floats(simd.shift_left(word, 16)), simd.floats(simd.shift_left(high, 16))]
                }
                false => [simd.low_halves(word), simd.low_halves(high)],
            };
        }
        columns
    }
}

impl<S: Simd, const IS_BF16: bool> Unpack<S, FLOATS> for Float16<IS_BF16> {
    const FORMAT: Format = Self::FORMAT;
    const ENCODING: Encoding = SIGNED;

    #[inline(always)]
    fn unpack(strip: Strip<S>, start: usize, blocks: &mut [WeightBlock<S, FLOATS>], side: usize) {
        for (to, column) in blocks[0].words.iter_mut().zip(Self::columns(strip, start)) {
            to[side] = strip.simd.bits(column);
        }
    }
}

/// Integers of 16 bits multiply twice as fast as floats, and with a scale for each block they round
/// less than 16-bit floats do.
impl<S: Simd, const IS_BF16: bool> Unpack<S, PAIRS> for Float16<IS_BF16> {
    const FORMAT: Format = Self::FORMAT;
    const ENCODING: Encoding = SIGNED;

    #[inline(always)]
    fn unpack(strip: Strip<S>, start: usize, blocks: &mut [WeightBlock<S, PAIRS>], side: usize) {
        let WeightBlock { words, factors } = &mut blocks[0];
        (factors[0][side], _) = to_integers::<S, PAIRS>(
            strip.simd,
            &Self::columns(strip, start),
            #[inline(always)]
            |at, word| words[at][side] = word,
        );
    }
}
