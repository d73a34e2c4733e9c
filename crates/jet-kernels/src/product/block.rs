//! A block of columns as the tiles read it, on the side of the weights and of the activations.
//!
//! `WORDS` is the words that a block's values fill: 8 as bytes, 16 as 16-bit integers and 32 as
//! floats.

use std::array::from_fn;

use super::format::BLOCK;
use crate::exp::ROUNDER;
use crate::scratch::Plain;
use crate::simd::Simd;

pub(super) const BYTES: usize = BLOCK / 4;
pub(super) const PAIRS: usize = BLOCK / 2;
pub(super) const FLOATS: usize = BLOCK;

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

// SAFETY: it is vectors of one size.
unsafe impl<S: Simd, const WORDS: usize> Plain for WeightBlock<S, WORDS> {}

/// One block of a token.
#[derive(Clone, Copy)]
#[repr(C)]
pub(super) struct ActivationBlock<const WORDS: usize> {
    /// As pairs, they are the first and third of every four columns, then the other two.
    pub words: [u32; WORDS],
    pub scale: f32,
    /// What each run of columns with one factor starts its sum from, to undo the weights' zero. For
    /// weights with an offset, the first is the bits of the block's sum, as a float.
    pub sums: [u32; 2],
}

// SAFETY: it is numbers of one size.
unsafe impl<const WORDS: usize> Plain for ActivationBlock<WORDS> {}

/// Blocks of 16-bit integers are scaled to this length, as vectors. Each value then fits, and so
/// does the product of two blocks in 32 bits.
pub(super) const PAIRS_LENGTH: f32 = 32_760.0;

impl<const WORDS: usize> ActivationBlock<WORDS> {
    /// A value that is not finite spoils the scale, and through that the outputs.
    #[inline(always)]
    pub fn round(values: &[f32; BLOCK], scaling: Scaling) -> Self {
        let scale = match WORDS {
            BYTES => {
                let sizes = values.iter().map(|value| value.abs().to_bits());
                f32::from_bits(sizes.fold(0, u32::max)) / f32::from(i8::MAX)
            }
            PAIRS => {
                let mut squares: [f32; BLOCK] = from_fn(|at| values[at] * values[at]);
                for half in [16, 8, 4, 2, 1] {
                    for at in 0..half {
                        squares[at] += squares[at + half];
                    }
                }
                let length = squares[0].sqrt();
                if length < LEAST_LENGTH { 0.0 } else { length / PAIRS_LENGTH }
            }
            _ => {
                return Self {
                    words: from_fn(|at| values[at].to_bits()),
                    scale: 1.0,
                    sums: [0; 2],
                };
            }
        };
        let inverse = if scale >= f32::MIN_POSITIVE { 1.0 / scale } else { 0.0 };
        let mut integers = [0; BLOCK];
        for (integer, value) in integers.iter_mut().zip(values) {
            *integer = value.mul_add(inverse, ROUNDER).to_bits().wrapping_sub(ROUNDER.to_bits());
        }
        let mut words = [0; WORDS];
        let bytes = crate::scratch::bytes_of_mut(&mut words);
        for (at, integer) in integers.into_iter().enumerate() {
            match WORDS {
                BYTES => bytes[at] = integer as u8,
                _ => {
                    let place = 2 * (at - at % 4 + [0, 2, 1, 3][at % 4]);
                    bytes[place..place + 2].copy_from_slice(&(integer as u16).to_le_bytes());
                }
            }
        }
        let sum = |integers: &[u32]| integers.iter().copied().fold(0, u32::wrapping_add);
        let undo = |zero: i32, integers| sum(integers).wrapping_mul((-zero).cast_unsigned());
        let sums = match scaling {
            Scaling::Whole { zero } => [undo(zero, &integers[..]), 0],
            Scaling::Halves { zero } => [undo(zero, &integers[..16]), undo(zero, &integers[16..])],
            Scaling::Offset => [(sum(&integers).cast_signed() as f32 * scale).to_bits(), 0],
        };
        Self { words, scale, sums }
    }
}

/// A shorter block counts as zeros, since its squares are too small to give its length.
pub(super) const LEAST_LENGTH: f32 = 1e-17;
