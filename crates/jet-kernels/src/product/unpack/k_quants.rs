//! The K-quants, whose blocks have small integer scales under one float for 256 columns.

use super::strip::{EACH_BYTE, Strip};
use super::{Unpack, whole_bytes};
use crate::product::block::{BYTES, Encoding, Scaling, WeightBlock};
use crate::product::format::Format;
use crate::simd::Simd;

/// Q4_K and Q5_K: two scales, six bits of each for every block, any fifth bits, and 32 bytes for
/// every two blocks.
pub(in crate::product) struct KNibbles<const BITS: u32>;

impl<S: Simd, const BITS: u32> Unpack<S, BYTES> for KNibbles<BITS> {
    const FORMAT: Format = if BITS == 4 { Format::Q4K } else { Format::Q5K };
    const ENCODING: Encoding = Encoding { bits: BITS, scaling: Scaling::Offset };

    #[inline(always)]
    fn unpack(strip: Strip<S>, start: usize, blocks: &mut [WeightBlock<S, BYTES>], side: usize) {
        let simd = strip.simd;
        let scales = [strip.half(start), simd.mul(strip.half(start + 2), simd.splat(-1.0))];
        let sixes = strip.words::<3>(start + 4);
        for (kind, scale) in scales.into_iter().enumerate() {
            let first_four = strip.field(sixes[kind], 0, 6, 0);
            let last_four =
                simd.or(strip.field(sixes[2], 4 * kind, 4, 0), strip.field(sixes[kind], 6, 2, 4));
            for at in 0..4 {
                blocks[at].factors[kind][side] = simd.mul(scale, strip.byte(first_four, at, 0.0));
                blocks[at + 4].factors[kind][side] =
                    simd.mul(scale, strip.byte(last_four, at, 0.0));
            }
        }
        let fifths = strip.words::<8>(start + 16);
        let first_nibbles = start + if BITS == 5 { 48 } else { 16 };
        for (index, block) in blocks[..8].iter_mut().enumerate() {
            let nibbles = strip.words::<8>(first_nibbles + index / 2 * 32);
            for (at, to) in block.words.iter_mut().enumerate() {
                to[side] = strip.field(nibbles[at], index % 2 * 4, 4, 0);
                if BITS == 5 {
                    to[side] = simd.or(to[side], strip.field(fifths[at], index, 1, 4));
                }
            }
        }
    }
}

/// 128 bytes of low bits, 64 of high bits, a signed byte for each sixteen columns, and a scale.
pub(in crate::product) struct Q6K;

impl<S: Simd> Unpack<S, BYTES> for Q6K {
    const FORMAT: Format = Format::Q6K;
    const ENCODING: Encoding = Encoding { bits: 6, scaling: Scaling::Halves { zero: 32 } };

    #[inline(always)]
    fn unpack(strip: Strip<S>, start: usize, blocks: &mut [WeightBlock<S, BYTES>], side: usize) {
        let simd = strip.simd;
        let scale = strip.half(start + 208);
        for (index, word) in strip.words::<4>(start + 192).into_iter().enumerate() {
            let raised = simd.xor(word, simd.word(128 * EACH_BYTE));
            for at in 0..4 {
                let signed = strip.byte(raised, at, 128.0);
                blocks[2 * index + at / 2].factors[at % 2][side] = simd.mul(scale, signed);
            }
        }
        for (half, blocks) in blocks[..8].chunks_exact_mut(4).enumerate() {
            let high = strip.words::<8>(start + 128 + 32 * half);
            for odd in 0..2 {
                let low = strip.words::<8>(start + 64 * half + 32 * odd);
                for index in [odd, odd + 2] {
                    for (at, to) in blocks[index].words.iter_mut().enumerate() {
                        let top = strip.field(high[at], 2 * index, 2, 4);
                        to[side] = simd.or(strip.field(low[at], index / 2 * 4, 4, 0), top);
                    }
                }
            }
        }
    }
}

/// 32 bytes of high bits, 64 of low bits, six bits for each sixteen columns, and a scale. Negated, a
/// value times its six bits fits in a byte, so a block needs no factor for each half.
pub(in crate::product) struct Q3K;

impl<S: Simd> Unpack<S, BYTES> for Q3K {
    const FORMAT: Format = Format::Q3K;
    const ENCODING: Encoding = whole_bytes::<S>();

    #[inline(always)]
    fn unpack(strip: Strip<S>, start: usize, blocks: &mut [WeightBlock<S, BYTES>], side: usize) {
        let simd = strip.simd;
        let factor = simd.mul(strip.half(start + 108), simd.splat(-1.0));
        let (high, sixes) = (strip.words::<8>(start), strip.words::<3>(start + 96));
        let lower = simd.word(if S::HAS_UNSIGNED_WEIGHTS { 0 } else { 128 * EACH_BYTE });
        for (index, block) in blocks[..8].iter_mut().enumerate() {
            block.factors[0][side] = factor;
            let low = strip.words::<8>(start + 32 + index / 4 * 32);
            let top = strip.field(sixes[2], index / 2 * 2, 2, 4);
            let four = simd.or(strip.field(sixes[index / 2 % 2], index / 4 * 4, 4, 0), top);
            for (half, words) in block.words.chunks_exact_mut(4).enumerate() {
                // A word's four products borrow from each other, until 128 is added to each.
                let six = simd.shift_right(four, 8 * (index % 2 * 2 + half) as u32);
                let six = simd.and(simd.xor(six, simd.word(63)), simd.word(63));
                let negated = simd.add_words(six, simd.word((-31_i32).cast_unsigned()));
                for (at, to) in (4 * half..).zip(words) {
                    let bits = strip.field(low[at], index % 4 * 2, 2, 0);
                    let bits = simd.or(bits, strip.field(high[at], index, 1, 2));
                    let values = simd.add_words(bits, simd.word((4 * EACH_BYTE).wrapping_neg()));
                    let products = simd.mul_words(values, negated);
                    to[side] =
                        simd.xor(simd.add_words(products, simd.word(128 * EACH_BYTE)), lower);
                }
            }
        }
    }
}
