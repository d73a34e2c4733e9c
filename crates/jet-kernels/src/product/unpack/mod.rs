//! From each format's bytes to blocks, for a strip of rows at once.

mod floats;
mod k_quants;
mod linear;
mod strip;
mod tables;

pub(super) use self::floats::{F32, Float16};
pub(super) use self::k_quants::{KNibbles, Q3K, Q6K};
pub(super) use self::linear::{Nibbles, Q8_0};
pub(super) use self::strip::Strip;
pub(super) use self::tables::{IQ4NL, IQ4XS, MXFP4};
use super::block::{Encoding, Scaling, WeightBlock};
use super::format::{BLOCK, Format};
use crate::simd::Simd;

/// A way to turn a format into blocks of `WORDS` words.
pub(super) trait Unpack<S: Simd, const WORDS: usize>: 'static {
    const FORMAT: Format;
    const ENCODING: Encoding;
    /// The blocks that are unpacked together.
    const BLOCKS: usize = Self::FORMAT.group().0.div_ceil(BLOCK);

    /// Fills one side of `BLOCKS` blocks from the bytes at `start`.
    fn unpack(strip: Strip<S>, start: usize, blocks: &mut [WeightBlock<S, WORDS>], side: usize);
}

/// Signed bytes, which some instructions need raised to be unsigned.
const fn whole_bytes<S: Simd>() -> Encoding {
    Encoding {
        bits: 8,
        scaling: Scaling::Whole { zero: if S::HAS_UNSIGNED_WEIGHTS { 128 } else { 0 } },
    }
}
