//! From each format's bytes to blocks, for a strip of rows at once.

use super::block::{BYTES, FLOATS, PAIRS, Scaling, WeightBlock, to_integers};
use super::format::{BLOCK, Format};
use crate::simd::Simd;

/// One in every byte.
const EACH_BYTE: u32 = 0x0101_0101;

/// The bytes of some rows, one row in each lane.
#[derive(Clone, Copy)]
pub(super) struct Strip<'a, S: Simd> {
    pub simd: S,
    pub words: &'a [S::I],
}

impl<S: Simd> Strip<'_, S> {
    /// The words from an even byte on.
    #[inline(always)]
    fn words<const N: usize>(self, byte: usize) -> [S::I; N] {
        let (simd, from) = (self.simd, &self.words[byte / 4..]);
        let mut words = [simd.word(0); N];
        if byte.is_multiple_of(4) {
            words.copy_from_slice(&from[..N]);
        } else {
            let from = &from[..N + 1];
            for (at, word) in words.iter_mut().enumerate() {
                *word = simd.or(simd.shift_right(from[at], 16), simd.shift_left(from[at + 1], 16));
            }
        }
        words
    }

    /// The 16-bit float at an even byte.
    #[inline(always)]
    fn half(self, byte: usize) -> S::F {
        self.simd.low_halves(self.simd.shift_right(self.words[byte / 4], byte as u32 % 4 * 8))
    }

    /// So many bits of each byte, from bit `from` on, moved to bit `to`.
    #[inline(always)]
    fn field(self, word: S::I, from: usize, bits: u32, to: usize) -> S::I {
        let moved = match from >= to {
            true => self.simd.shift_right(word, (from - to) as u32),
            false => self.simd.shift_left(word, (to - from) as u32),
        };
        self.simd.and(moved, self.simd.word((((1 << bits) - 1) * EACH_BYTE) << to))
    }

    /// One of a word's bytes, as an unsigned number.
    #[inline(always)]
    fn byte(self, word: S::I, at: usize) -> S::F {
        let simd = self.simd;
        simd.to_floats(simd.and(simd.shift_right(word, 8 * at as u32), simd.word(0xFF)))
    }
}

/// A way to turn a format into blocks of `WORDS` words.
pub(super) trait Unpack<S: Simd, const WORDS: usize>: 'static {
    const FORMAT: Format;
    const SCALING: Scaling;
    /// The bits of its integers.
    const BITS: u32 = 8;
    /// The blocks that are unpacked together.
    const BLOCKS: usize = Self::FORMAT.group().0.div_ceil(BLOCK);

    /// Fills one side of `BLOCKS` blocks from the bytes at `start`.
    fn unpack(strip: Strip<S>, start: usize, blocks: &mut [WeightBlock<S, WORDS>], side: usize);
}

pub(super) struct Q8_0;

impl<S: Simd> Unpack<S, BYTES> for Q8_0 {
    const FORMAT: Format = Format::Q8_0;
    const SCALING: Scaling = Scaling::Whole { zero: if S::HAS_UNSIGNED_WEIGHTS { 128 } else { 0 } };

    #[inline(always)]
    fn unpack(strip: Strip<S>, start: usize, blocks: &mut [WeightBlock<S, BYTES>], side: usize) {
        let raise = strip.simd.word(if S::HAS_UNSIGNED_WEIGHTS { 128 * EACH_BYTE } else { 0 });
        blocks[0].factors[0][side] = strip.half(start);
        for (to, word) in blocks[0].words.iter_mut().zip(strip.words::<8>(start + 2)) {
            to[side] = strip.simd.xor(word, raise);
        }
    }
}

/// For instructions whose narrow sums cannot hold products of two whole bytes.
impl<S: Simd> Unpack<S, PAIRS> for Q8_0 {
    const FORMAT: Format = Format::Q8_0;
    const SCALING: Scaling = Scaling::Whole { zero: 128 };

    #[inline(always)]
    fn unpack(strip: Strip<S>, start: usize, blocks: &mut [WeightBlock<S, PAIRS>], side: usize) {
        let simd = strip.simd;
        blocks[0].factors[0][side] = strip.half(start);
        for (at, word) in strip.words::<8>(start + 2).into_iter().enumerate() {
            let raised = simd.xor(word, simd.word(128 * EACH_BYTE));
            let low_bytes = simd.word(0x00FF_00FF);
            blocks[0].words[2 * at][side] = simd.and(raised, low_bytes);
            blocks[0].words[2 * at + 1][side] = simd.and(simd.shift_right(raised, 8), low_bytes);
        }
    }
}

/// Q4_0, Q4_1, Q5_0 and Q5_1: a scale, any offset, any fifth bits, and sixteen bytes whose low
/// halves are the first sixteen columns.
pub(super) struct Nibbles<const BITS: u32, const OFFSET: bool>;

impl<S: Simd, const BITS: u32, const OFFSET: bool> Unpack<S, BYTES> for Nibbles<BITS, OFFSET> {
    const FORMAT: Format = match (BITS, OFFSET) {
        (4, false) => Format::Q4_0,
        (4, true) => Format::Q4_1,
        (_, false) => Format::Q5_0,
        (_, true) => Format::Q5_1,
    };
    const SCALING: Scaling =
        if OFFSET { Scaling::Offset } else { Scaling::Whole { zero: 1 << (BITS - 1) } };
    const BITS: u32 = BITS;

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

/// Q4_K and Q5_K: two scales, six bits of each for every block, any fifth bits, and 32 bytes for
/// every two blocks.
pub(super) struct KNibbles<const BITS: u32>;

impl<S: Simd, const BITS: u32> Unpack<S, BYTES> for KNibbles<BITS> {
    const FORMAT: Format = if BITS == 4 { Format::Q4K } else { Format::Q5K };
    const SCALING: Scaling = Scaling::Offset;
    const BITS: u32 = BITS;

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
                blocks[at].factors[kind][side] = simd.mul(scale, strip.byte(first_four, at));
                blocks[at + 4].factors[kind][side] = simd.mul(scale, strip.byte(last_four, at));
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
pub(super) struct Q6K;

impl<S: Simd> Unpack<S, BYTES> for Q6K {
    const FORMAT: Format = Format::Q6K;
    const SCALING: Scaling = Scaling::Halves { zero: 32 };
    const BITS: u32 = 6;

    #[inline(always)]
    fn unpack(strip: Strip<S>, start: usize, blocks: &mut [WeightBlock<S, BYTES>], side: usize) {
        let simd = strip.simd;
        let scale = strip.half(start + 208);
        for (index, word) in strip.words::<4>(start + 192).into_iter().enumerate() {
            let raised = simd.xor(word, simd.word(128 * EACH_BYTE));
            for at in 0..4 {
                let signed = simd.sub(strip.byte(raised, at), simd.splat(128.0));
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

pub(super) struct F32;

impl<S: Simd> Unpack<S, FLOATS> for F32 {
    const FORMAT: Format = Format::F32;
    const SCALING: Scaling = Scaling::Whole { zero: 0 };

    #[inline(always)]
    fn unpack(strip: Strip<S>, start: usize, blocks: &mut [WeightBlock<S, FLOATS>], side: usize) {
        for (to, &word) in blocks[0].words.iter_mut().zip(&strip.words[start / 4..]) {
            to[side] = word;
        }
    }
}

/// F16, or with `IS_BF16` BF16.
pub(super) struct Float16<const IS_BF16: bool>;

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
    const SCALING: Scaling = Scaling::Whole { zero: 0 };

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
    const SCALING: Scaling = Scaling::Whole { zero: 0 };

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
