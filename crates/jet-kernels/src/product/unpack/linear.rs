//! The formats with a scale for each block, and evenly spaced values.

use super::strip::{EACH_BYTE, Strip};
use super::{Unpack, whole_bytes};
use crate::product::block::{BYTES, Encoding, Scaling, WeightBlock};
use crate::product::format::Format;
use crate::simd::Simd;

pub(in crate::product) struct Q8_0;

impl<S: Simd> Unpack<S, BYTES> for Q8_0 {
    const FORMAT: Format = Format::Q8_0;
    const ENCODING: Encoding = whole_bytes::<S>();

    #[inline(always)]
    fn unpack(strip: Strip<S>, start: usize, blocks: &mut [WeightBlock<S, BYTES>], side: usize) {
        let raise = strip.simd.word(if S::HAS_UNSIGNED_WEIGHTS { 128 * EACH_BYTE } else { 0 });
        blocks[0].factors[0][side] = strip.half(start);
        for (to, word) in blocks[0].words.iter_mut().zip(strip.words::<8>(start + 2)) {
            to[side] = strip.simd.xor(word, raise);
        }
    }
}

/// Q4_0, Q4_1, Q5_0 and Q5_1: a scale, any offset, any fifth bits, and sixteen bytes whose low
/// halves are the first sixteen columns.
pub(in crate::product) struct Nibbles<const BITS: u32, const OFFSET: bool>;

impl<S: Simd, const BITS: u32, const OFFSET: bool> Unpack<S, BYTES> for Nibbles<BITS, OFFSET> {
    const FORMAT: Format = match (BITS, OFFSET) {
        (4, false) => Format::Q4_0,
        (4, true) => Format::Q4_1,
        (_, false) => Format::Q5_0,
        (_, true) => Format::Q5_1,
    };
    const ENCODING: Encoding = Encoding {
        bits: BITS,
        scaling: if OFFSET { Scaling::Offset } else { Scaling::Whole { zero: 1 << (BITS - 1) } },
    };

    #[inline(always)]
    fn unpack(strip: Strip<S>, start: usize, blocks: &mut [WeightBlock<S, BYTES>], side: usize) {
        let (simd, block) = (strip.simd, &mut blocks[0]);
        block.factors[0][side] = strip.half(start);
        if OFFSET {
            block.factors[1][side] = strip.half(start + 2);
        }
        let rest = start + if OFFSET { 4 } else { 2 };
        let [fifths] = strip.words(rest);
        let nibbles = strip.words::<4>(if BITS == 5 { rest + 4 } else { rest });
        for (at, to) in block.words.iter_mut().enumerate() {
            to[side] = strip.field(nibbles[at % 4], at / 4 * 4, 4, 0);
            if BITS == 5 {
                let four = simd.and(simd.shift_right(fifths, 4 * at as u32), simd.word(0xF));
                // Copies seven bits apart put one of the four at the bottom of each byte.
                let spread = simd.mul_words(four, simd.word(0x0020_4081));
                to[side] = simd.or(to[side], strip.field(spread, 0, 1, 4));
            }
        }
    }
}
