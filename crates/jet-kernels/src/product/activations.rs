//! A token's activations, quantised as the tiles read them.
//!
//! Each block has a scale. Instructions with narrow sums keep two sums of 16 bits in a lane, and
//! there the columns that go into one such sum have a step of their own, as small as lets it fit.
//! The step is a whole multiple of one scale for the chunk, so the instruction that widens the sums
//! applies it for nothing.

use bytemuck::{Pod, Zeroable, must_cast_slice};

use super::block::{
    CHUNK, CHUNK_BLOCKS, Encoding, FLOATS, LEAST_LENGTH, Scaling, is_narrow, is_paired, join,
    join_bytes, larger, magnitude, to_integers,
};
use super::format::BLOCK;
use crate::simd::{MOST_LANES, Simd};

/// The largest step, in units of its chunk's scale. A step must fit in 16 signed bits.
const LARGEST_MULTIPLE: f32 = 16_384.0;
/// Against weights of 8 bits, the magnitudes in a narrow sum add up to at most this before they are
/// rounded, and so to less than 256 afterwards.
const LARGEST_TOTAL: f32 = 248.0;

/// One token's chunk of columns. Each array has an entry for each block.
#[derive(Clone, Copy)]
#[repr(C)]
pub(super) struct ActivationChunk<const WORDS: usize> {
    pub words: [[u32; CHUNK_BLOCKS]; WORDS],
    /// The block's scale. With narrow sums, the chunk's.
    pub scales: [f32; CHUNK_BLOCKS],
    /// What each run of words starts its sum from, to undo the weights' zero. For weights with an
    /// offset, the first is the bits of the block's sum, as a float.
    pub sums: [[u32; CHUNK_BLOCKS]; 2],
    /// The steps of each run's two narrow sums.
    pub steps: [[u32; CHUNK_BLOCKS]; 2],
}

// SAFETY: it is numbers of one size, so it has no padding and any bits are valid.
unsafe impl<const WORDS: usize> Pod for ActivationChunk<WORDS> {}
// SAFETY: as for `Pod`.
unsafe impl<const WORDS: usize> Zeroable for ActivationChunk<WORDS> {}

impl<const WORDS: usize> ActivationChunk<WORDS> {
    #[inline(always)]
    pub fn quantise<S: Simd>(&mut self, simd: S, values: &[f32; CHUNK], encoding: Encoding) {
        if is_narrow::<S, WORDS>() {
            return self.quantise_narrowly(simd, values, encoding);
        }
        for first in (0..CHUNK_BLOCKS).step_by(S::LANES) {
            let columns = columns(simd, values, first);
            if WORDS == FLOATS {
                for (words, column) in self.words.iter_mut().zip(columns) {
                    simd.store(column, &mut words[first..]);
                }
                continue;
            }
            let (scale, [low, high]) = to_integers::<S, WORDS>(
                simd,
                &columns,
                #[inline(always)]
                |at, word| simd.store(word, &mut self.words[at][first..]),
            );
            let both = simd.add_words(low, high);
            let undo = simd.word((-encoding.scaling.zero()).cast_unsigned());
            let sums = match encoding.scaling {
                Scaling::Whole { .. } => [simd.mul_words(both, undo); 2],
                Scaling::Halves { .. } => [simd.mul_words(low, undo), simd.mul_words(high, undo)],
                Scaling::Offset => [simd.bits(simd.mul(simd.to_floats(both), scale)); 2],
            };
            simd.store(scale, &mut self.scales[first..]);
            for (to, sums) in self.sums.iter_mut().zip(sums) {
                simd.store(sums, &mut to[first..]);
            }
        }
        if is_paired::<S, WORDS>() {
            for two in self.words.as_chunks_mut().0 {
                let [first, second] = *two;
                for (block, pair) in two.as_flattened_mut().as_chunks_mut().0.iter_mut().enumerate()
                {
                    *pair = [first[block], second[block]];
                }
            }
        }
    }

    /// A block's words `at` and `at + 1`, which lie side by side for matrix products.
    #[inline(always)]
    pub fn pair(&self, at: usize, block: usize) -> [u32; 2] {
        self.words[at..at + 2].as_flattened().as_chunks().0[block]
    }

    #[inline(always)]
    fn quantise_narrowly<S: Simd>(&mut self, simd: S, values: &[f32; CHUNK], encoding: Encoding) {
        let (runs, length) = (encoding.narrow_runs(), BLOCK / encoding.narrow_runs());
        // By run, sum and block. They are compared as bits, so NaN wins, and spreads to the scale.
        let mut sizes = [[[0_u32; CHUNK_BLOCKS]; 2]; 2];
        let mut all_columns = [[simd.splat(0.0); BLOCK]; CHUNK_BLOCKS / 8];
        for (first, all) in (0..CHUNK_BLOCKS).step_by(S::LANES).zip(&mut all_columns) {
            *all = columns(simd, values, first);
            for (run, sizes) in sizes[..runs].iter_mut().enumerate() {
                for (side, sizes) in sizes.iter_mut().enumerate() {
                    let size = narrow_size(simd, &all[run * length..][..length], side, encoding);
                    simd.store(size, &mut sizes[first..]);
                }
            }
        }
        let top = sizes.as_flattened().as_flattened().iter().fold(0, |top, &size| size.max(top));
        let top = f32::from_bits(top.max(LEAST_LENGTH.to_bits()));
        let scale = top / (f32::from(i8::MAX) * LARGEST_MULTIPLE);
        self.scales = [scale; CHUNK_BLOCKS];

        let undo = simd.word((-encoding.scaling.zero()).cast_unsigned());
        for (first, all) in (0..CHUNK_BLOCKS).step_by(S::LANES).zip(&all_columns) {
            let mut total = simd.word(0);
            for (run, sizes) in sizes[..runs].iter().enumerate() {
                let (mut steps, mut inverses) = ([simd.word(0); 2], [simd.splat(0.0); 2]);
                for side in 0..2 {
                    let size = simd.load(must_cast_slice(&sizes[side][first..]));
                    let multiple =
                        simd.mul(simd.div(size, simd.splat(top)), simd.splat(LARGEST_MULTIPLE));
                    // Up, unless it is whole but for an error that is too small to matter.
                    let up = simd.round(simd.add(multiple, simd.splat(0.498)));
                    steps[side] = simd.max_words(up, simd.word(1));
                    inverses[side] = simd.div(simd.splat(1.0 / scale), simd.to_floats(steps[side]));
                }
                let mut sums = [simd.word(0); 2];
                for word in run * length / 4..(run + 1) * length / 4 {
                    let mut integers = [simd.word(0); 4];
                    for (at, integer) in integers.iter_mut().enumerate() {
                        *integer = simd.round(simd.mul(all[4 * word + at], inverses[at / 2]));
                        sums[at / 2] = simd.add_words(sums[at / 2], *integer);
                    }
                    simd.store(join_bytes(simd, integers), &mut self.words[word][first..]);
                }
                let steps = join(simd, steps[0], steps[1]);
                total = simd.dot_pairs(total, join(simd, sums[0], sums[1]), steps);
                let starts =
                    join(simd, simd.mul_words(sums[0], undo), simd.mul_words(sums[1], undo));
                simd.store(steps, &mut self.steps[run][first..]);
                simd.store(starts, &mut self.sums[run][first..]);
            }
            if encoding.scaling == Scaling::Offset {
                simd.store(simd.to_floats(total), &mut self.sums[0][first..]);
            }
        }
    }
}

/// What may become 127 among the columns of one narrow sum, which are the first or the second pair
/// of every four.
#[inline(always)]
fn narrow_size<S: Simd>(simd: S, run: &[S::F], side: usize, encoding: Encoding) -> S::F {
    let (mut size, mut total) = (simd.splat(0.0), simd.splat(0.0));
    for four in run.as_chunks::<4>().0 {
        let (a, b) = (four[2 * side], four[2 * side + 1]);
        size = larger(simd, size, larger(simd, magnitude(simd, a), magnitude(simd, b)));
        if encoding.bits == 8 {
            // The instruction saturates a pair's two products, of weights up to 255.
            size = larger(simd, size, magnitude(simd, simd.add(a, b)));
            total = simd.add(total, simd.add(magnitude(simd, a), magnitude(simd, b)));
        }
    }
    larger(simd, size, simd.mul(total, simd.splat(f32::from(i8::MAX) / LARGEST_TOTAL)))
}

/// The blocks from `first` on, one in each lane.
#[inline(always)]
fn columns<S: Simd>(simd: S, values: &[f32; CHUNK], first: usize) -> [S::F; BLOCK] {
    let values = &values[first * BLOCK..][..S::LANES * BLOCK];
    let mut columns = [simd.splat(0.0); BLOCK];
    for (part, columns) in columns.chunks_exact_mut(S::LANES).enumerate() {
        let mut square = [simd.word(0); MOST_LANES];
        for lane in 0..S::LANES {
            square[lane] = simd.load(must_cast_slice(&values[lane * BLOCK + part * S::LANES..]));
        }
        simd.transpose(&mut square);
        for (column, bits) in columns.iter_mut().zip(square) {
            *column = simd.floats(bits);
        }
    }
    columns
}
