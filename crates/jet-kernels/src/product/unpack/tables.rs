//! The formats whose four bits are an index into a table. A block is sixteen bytes, whose low halves
//! are its first sixteen columns.
#![allow(clippy::upper_case_acronyms)]

use super::strip::Strip;
use super::{Unpack, whole_bytes};
use crate::product::block::{BYTES, Encoding, Scaling, WeightBlock};
use crate::product::format::Format;
use crate::simd::Simd;

const IQ4: [i8; 16] = [-127, -104, -83, -65, -49, -35, -22, -10, 1, 13, 25, 38, 53, 69, 89, 113];
/// Twice the values of a float with a sign, two bits of exponent and one of fraction.
const FP4: [i8; 16] = [0, 1, 2, 3, 4, 6, 8, 12, 0, -1, -2, -3, -4, -6, -8, -12];

#[inline(always)]
fn look_up<S: Simd, U: Unpack<S, BYTES>>(
    strip: Strip<S>,
    start: usize,
    table: [i8; 16],
    block: &mut WeightBlock<S, BYTES>,
    side: usize,
) {
    let mut raised = [0; 16];
    for (raised, value) in raised.iter_mut().zip(table) {
        *raised = (i32::from(value) + U::ENCODING.scaling.zero()) as u8;
    }
    let nibbles = strip.words::<4>(start);
    for (at, to) in block.words.iter_mut().enumerate() {
        to[side] = strip.simd.look_up(&raised, strip.field(nibbles[at % 4], at / 4 * 4, 4, 0));
    }
}

/// A scale, and a block.
pub(in crate::product) struct IQ4NL;

impl<S: Simd> Unpack<S, BYTES> for IQ4NL {
    const FORMAT: Format = Format::IQ4NL;
    const ENCODING: Encoding = whole_bytes::<S>();

    #[inline(always)]
    fn unpack(strip: Strip<S>, start: usize, blocks: &mut [WeightBlock<S, BYTES>], side: usize) {
        blocks[0].factors[0][side] = strip.half(start);
        look_up::<S, Self>(strip, start + 2, IQ4, &mut blocks[0], side);
    }
}

/// A scale, the high two bits and then the low four of each block's own scale, and eight blocks.
pub(in crate::product) struct IQ4XS;

impl<S: Simd> Unpack<S, BYTES> for IQ4XS {
    const FORMAT: Format = Format::IQ4XS;
    const ENCODING: Encoding = whole_bytes::<S>();

    #[inline(always)]
    fn unpack(strip: Strip<S>, start: usize, blocks: &mut [WeightBlock<S, BYTES>], side: usize) {
        let (simd, scale, [high, low]) = (strip.simd, strip.half(start), strip.words(start));
        for (index, block) in blocks[..8].iter_mut().enumerate() {
            let top = strip.field(high, 16 + 2 * index, 2, 4);
            let six = simd.or(strip.field(low, 4 * index, 4, 0), top);
            block.factors[0][side] = simd.mul(scale, strip.byte(six, 0, 32.0));
            look_up::<S, Self>(strip, start + 8 + 16 * index, IQ4, block, side);
        }
    }
}

/// A byte with the exponent of a power of two, and a block.
pub(in crate::product) struct MXFP4;

impl<S: Simd> Unpack<S, BYTES> for MXFP4 {
    const FORMAT: Format = Format::MXFP4;
    const ENCODING: Encoding = Encoding { bits: 5, scaling: Scaling::Whole { zero: 16 } };

    #[inline(always)]
    fn unpack(strip: Strip<S>, start: usize, blocks: &mut [WeightBlock<S, BYTES>], side: usize) {
        let (simd, [first]) = (strip.simd, strip.words(start));
        let power = simd.floats(simd.shift_right(simd.shift_left(first, 24), 1));
        blocks[0].factors[0][side] = simd.mul(power, simd.splat(0.5));
        look_up::<S, Self>(strip, start + 1, FP4, &mut blocks[0], side);
    }
}
