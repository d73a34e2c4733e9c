//! Reads the fields of a format from several rows at once.

use crate::simd::Simd;

/// One in every byte.
pub(super) const EACH_BYTE: u32 = 0x0101_0101;

/// The bytes of some rows, one row in each lane.
#[derive(Clone, Copy)]
pub(in crate::product) struct Strip<'a, S: Simd> {
    pub simd: S,
    pub words: &'a [S::I],
}

impl<S: Simd> Strip<'_, S> {
    /// The words from a byte on.
    #[inline(always)]
    pub(super) fn words<const N: usize>(self, byte: usize) -> [S::I; N] {
        let (simd, from) = (self.simd, &self.words[byte / 4..]);
        let mut words = [simd.word(0); N];
        if byte.is_multiple_of(4) {
            words.copy_from_slice(&from[..N]);
        } else {
            let from = &from[..N + 1];
            for (at, word) in words.iter_mut().enumerate() {
                let bits = byte as u32 % 4 * 8;
                *word = simd
                    .or(simd.shift_right(from[at], bits), simd.shift_left(from[at + 1], 32 - bits));
            }
        }
        words
    }

    /// The 16-bit float at an even byte.
    #[inline(always)]
    pub(super) fn half(self, byte: usize) -> S::F {
        self.simd.low_halves(self.simd.shift_right(self.words[byte / 4], byte as u32 % 4 * 8))
    }

    /// So many bits of each byte, from bit `from` on, moved to bit `to`.
    #[inline(always)]
    pub(super) fn field(self, word: S::I, from: usize, bits: u32, to: usize) -> S::I {
        let moved = match from >= to {
            true => self.simd.shift_right(word, (from - to) as u32),
            false => self.simd.shift_left(word, (to - from) as u32),
        };
        self.simd.and(moved, self.simd.word((((1 << bits) - 1) * EACH_BYTE) << to))
    }

    /// One of a word's bytes, less `zero`.
    #[inline(always)]
    pub(super) fn byte(self, word: S::I, at: usize, zero: f32) -> S::F {
        let simd = self.simd;
        let byte = simd.and(simd.shift_right(word, 8 * at as u32), simd.word(0xFF));
        simd.sub(simd.to_floats(byte), simd.splat(zero))
    }
}
