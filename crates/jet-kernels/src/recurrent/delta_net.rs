//! The gated delta rule, the linear attention of Qwen3.5.
//!
//! A head's state is a matrix that maps a key to a value. Each token lets it decay, moves what it
//! gives for the token's key towards the token's value, and reads it with the token's query. The
//! numbers of a value never mix, so each lane takes one, and a strip of the state stays in the
//! first-level cache through all the tokens.

use bytemuck::{cast_slice, cast_slice_mut, must_cast_slice};

use crate::instructions::{Instructions, with_simd};
use crate::pool::{Buffers, Pool};
use crate::rows::Rows;
use crate::shared_slice::SharedSlice;
use crate::simd::{CACHE_LINE, Simd, from_lanes, to_lanes};

/// A strip is so many vectors wide, which gives enough sums that do not wait for each other.
const VECTORS: usize = 2;

/// The positions are the tokens of one sequence after another, and all sequences are as long. All
/// rows are as wide.
#[derive(Debug, Clone, Copy)]
pub struct DeltaNetInputs<'a> {
    /// With fewer heads than the values, theirs repeat in turn.
    pub queries: Rows<'a, f32>,
    pub keys: Rows<'a, f32>,
    pub values: Rows<'a, f32>,
    /// By position and head.
    pub log_decays: &'a [f32],
    /// By position and head, how far the state is moved.
    pub betas: &'a [f32],
    /// By sequence, head, number of the value and number of the key.
    pub states: &'a [f32],
}

impl Instructions {
    /// Sets `output` to a row for each position and head, followed by the last states.
    ///
    /// # Panics
    /// If the sizes do not fit each other.
    pub fn delta_net(self, inputs: DeltaNetInputs, output: &mut [f32], pool: &mut Pool) {
        let Rows { width, positions, heads, .. } = inputs.values;
        assert!(inputs.queries.width == width && inputs.keys.width == width, "widths");
        assert_eq!(output.len(), positions * heads * width + inputs.states.len(), "output");
        let matrices = inputs.states.len() / (width * width);
        let (tokens, output) = (positions / (matrices / heads), SharedSlice::new(output));
        with_simd!(self, simd => share(Net { simd, inputs, tokens, output }, matrices, pool));
    }
}

fn share<S: Simd>(net: Net<S>, matrices: usize, pool: &mut Pool) {
    let strips = net.inputs.values.width.div_ceil(VECTORS * S::LANES);
    pool.share(matrices * strips, &|units, buffers| {
        for unit in units {
            net.simd.run(
                #[inline(always)]
                // SAFETY: the pool gave this strip of this matrix to this thread.
                || unsafe { net.run(unit / strips, unit % strips * VECTORS * S::LANES, buffers) },
            );
        }
    });
}

struct Net<'a, S> {
    simd: S,
    inputs: DeltaNetInputs<'a>,
    /// Of each sequence.
    tokens: usize,
    output: SharedSlice<'a, f32>,
}

impl<S: Simd> Net<'_, S> {
    /// Takes the strip from the value's number `first` on through a sequence's tokens.
    ///
    /// # Safety
    /// No other thread has this strip of this matrix.
    #[inline(always)]
    unsafe fn run(&self, matrix: usize, first: usize, [state, ..]: &mut Buffers) {
        let Self { simd, tokens, output, .. } = *self;
        let DeltaNetInputs { queries, keys, values, log_decays, betas, states } = self.inputs;
        let Rows { width, positions, heads, .. } = values;
        let (start, head) = (matrix / heads * tokens, matrix % heads);
        let (last, count) = (start + tokens - 1, (VECTORS * S::LANES).min(width - first));
        let key = |position: usize| keys.row(position.min(last), head % keys.heads);
        let query = |position: usize| queries.row(position.min(last), head % queries.heads);
        let value = |position: usize| &values.row(position.min(last), head)[first..][..count];
        let row_start = |number: usize| (matrix * width + first + number.min(count - 1)) * width;

        let state = state.take::<S::I>(VECTORS * width);
        for (vector, words) in state.chunks_mut(width).enumerate() {
            let row = |lane| must_cast_slice(&states[row_start(vector * S::LANES + lane)..]);
            to_lanes(simd, row, words);
        }
        let (left, right) = cast_slice_mut::<_, S::F>(state).split_at_mut(width);
        let mut recalled = [simd.splat(0.0); VECTORS];
        for ((left, right), &key) in left.iter().zip(&*right).zip(key(start)) {
            for (sum, &entry) in recalled.iter_mut().zip([left, right]) {
                *sum = simd.mul_add(entry, simd.splat(key), *sum);
            }
        }
        for position in start..=last {
            for row in [key(position + 2), query(position + 1), value(position + 1)] {
                for line in row.chunks(CACHE_LINE / size_of::<f32>()) {
                    simd.prefetch_l1(line.as_ptr().cast());
                }
            }
            let at = position * heads + head;
            let (decay, beta) = (simd.splat(log_decays[at].exp()), simd.splat(betas[at]));
            let mut deltas = [simd.splat(0.0); VECTORS];
            cast_slice_mut(&mut deltas)[..count].copy_from_slice(value(position));
            for (delta, recalled) in deltas.iter_mut().zip(recalled) {
                *delta = simd.mul(simd.sub(*delta, simd.mul(decay, recalled)), beta);
            }
            // One sweep updates the state, reads it, and recalls for the next token's key.
            let mut read = [simd.splat(0.0); VECTORS];
            recalled = read;
            let numbers = key(position).iter().zip(query(position)).zip(key(position + 1));
            for ((left, right), ((&key, &query), &next)) in
                left.iter_mut().zip(&mut *right).zip(numbers)
            {
                for (vector, entry) in [left, right].into_iter().enumerate() {
                    *entry = simd.mul_add(deltas[vector], simd.splat(key), simd.mul(*entry, decay));
                    read[vector] = simd.mul_add(*entry, simd.splat(query), read[vector]);
                    recalled[vector] = simd.mul_add(*entry, simd.splat(next), recalled[vector]);
                }
            }
            for read in &mut read {
                *read = simd.mul(*read, simd.splat(1.0 / (width as f32).sqrt()));
            }
            // SAFETY: the caller has this strip of this head's rows alone.
            simd.store(read, unsafe { output.part(at * width + first, count) });
        }
        for (vector, words) in state.chunks(width).enumerate() {
            from_lanes(
                simd,
                cast_slice(words),
                #[inline(always)]
                |lane, column, floats| {
                    if vector * S::LANES + lane < count {
                        let place = positions * heads * width + row_start(vector * S::LANES + lane);
                        // SAFETY: the caller has this strip's rows of the state alone.
                        simd.store(floats, &mut unsafe { output.part(place, width) }[column..]);
                    }
                },
            );
        }
    }
}
