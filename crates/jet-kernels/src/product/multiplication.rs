//! One thread's steps in a product: quantising a row of the input, and multiplying a band of
//! panels.

use std::marker::PhantomData;
use std::ops::Range;

use super::activations::ActivationChunk;
use super::block::{CHUNK, CHUNK_BLOCKS, STRIPS, WeightBlock, is_paired};
use super::format::BLOCK;
use super::packing::Panels;
use super::tile::{Prefetch, Sums, Tile, add_tile, tile_tokens};
use super::unpack::{Strip, Unpack};
use crate::pool::Buffers;
use crate::scratch::Scratch;
use crate::shared_slice::SharedSlice;
use crate::simd::{CACHE_LINE, Simd};

/// Larger activations do not stay in a second-level cache from one panel to the next. Each chunk
/// of them is then multiplied by a band of several panels at once.
const MOST_CACHED_BYTES: usize = 256 << 10;
const BAND_PANELS: usize = 4;

/// How many bytes of packed weights are on their way to the first-level cache while it unpacks.
const READ_AHEAD: usize = 4096;

/// The rows of the input that one matrix multiplies, and the output's row for each.
#[derive(Default, Clone)]
pub(super) struct Group {
    /// None for the rows that get zeros.
    pub matrix: Option<usize>,
    pub inputs: Vec<u32>,
    pub outputs: Vec<usize>,
}

pub(super) struct Multiplication<'a, S, U, const WORDS: usize> {
    pub panels: Panels<'a, S>,
    pub input_rows: usize,
    /// By chunk, then row.
    pub activations: SharedSlice<'a, ActivationChunk<WORDS>>,
    pub output: SharedSlice<'a, f32>,
    pub unpack: PhantomData<fn() -> U>,
}

impl<S: Simd, U: Unpack<S, WORDS>, const WORDS: usize> Multiplication<'_, S, U, WORDS> {
    pub fn band_panels(&self, group: &Group) -> usize {
        let chunks = group.inputs.len() * self.panels.weights.columns.div_ceil(CHUNK);
        if chunks * size_of::<ActivationChunk<WORDS>>() > MOST_CACHED_BYTES {
            BAND_PANELS
        } else {
            1
        }
    }

    /// `values` are padded to whole chunks.
    ///
    /// # Safety
    /// No other thread has this row, and none reads the activations yet.
    pub unsafe fn quantise(&self, row: usize, values: &[f32]) {
        let simd = self.panels.simd;
        simd.run(
            #[inline(always)]
            || {
                for (chunk, values) in values.as_chunks().0.iter().enumerate() {
                    // SAFETY: each row of each chunk has its own place.
                    let to = unsafe { self.activations.part(chunk * self.input_rows + row, 1) };
                    to[0].quantise(simd, values, U::ENCODING);
                }
            },
        );
    }

    /// `band` counts the panels of the group's matrix, and `next_panel` those of all.
    ///
    /// # Safety
    /// All rows have been quantised, and no other thread has these panels of this group.
    pub unsafe fn multiply(
        &self,
        group: &Group,
        band: Range<usize>,
        next_panel: usize,
        buffers: &mut Buffers,
    ) {
        let Panels { simd, weights } = self.panels;
        let (output, rows, panel_rows) = (self.output, weights.rows, Panels::<S>::ROWS);
        let place = move |row: usize, panel: usize| {
            let first = panel * panel_rows;
            // SAFETY: an output row is in one group, and the caller has these panels of it alone.
            unsafe { output.part(row * rows + first, panel_rows.min(rows - first)) }
        };
        let Some(matrix) = group.matrix else {
            for &output in &group.outputs {
                band.clone().for_each(|panel| place(output, panel).fill(0.0));
            }
            return;
        };
        // SAFETY: the caller vouches that the activations no longer change.
        let activations = unsafe { self.activations.whole() };
        let [words, unpacked, sums, ..] = buffers;
        let (tokens, blocks) = (group.inputs.len(), weights.columns.div_ceil(BLOCK));
        let sums = sums.take::<Sums<S>>(band.len() * tokens);
        let steps = tokens.div_ceil(tile_tokens::<S, WORDS>()) * blocks;
        let mut prefetch =
            Prefetch::new(self.panels.address(next_panel), panel_rows * weights.row_bytes(), steps);
        for (chunk, activations) in activations.chunks(self.input_rows).enumerate() {
            let left = blocks - chunk * CHUNK_BLOCKS;
            let weights = unpacked.take(left.min(CHUNK_BLOCKS));
            for (panel, sums) in band.clone().zip(sums.chunks_mut(tokens)) {
                self.unpack(matrix * self.panels.per_matrix() + panel, chunk, words, weights);
                // One call for all the tiles, each of which takes only a few hundred cycles.
                simd.run(
                    #[inline(always)]
                    || {
                        let most = tile_tokens::<S, WORDS>();
                        for (index, sums) in sums.chunks_mut(most).enumerate() {
                            let (inputs, is_first) = (&group.inputs[index * most..], chunk == 0);
                            let prefetch = &mut prefetch;
                            let tile =
                                Tile { weights, activations, inputs, sums, is_first, prefetch };
                            add_tile::<S, U, WORDS>(simd, tile);
                            // Written now, so that the stores drain while the next tile is computed.
                            if left <= CHUNK_BLOCKS {
                                for (&sums, &row) in sums.iter().zip(&group.outputs[index * most..])
                                {
                                    simd.store(sums, place(row, panel));
                                }
                            }
                        }
                    },
                );
            }
        }
    }

    fn unpack(
        &self,
        panel: usize,
        chunk: usize,
        buffer: &mut Scratch,
        blocks: &mut [WeightBlock<S, WORDS>],
    ) {
        let simd = self.panels.simd;
        for side in 0..STRIPS {
            let words =
                self.panels.strip(panel, chunk, side, buffer.take(self.panels.strip_words(chunk)));
            simd.run(
                #[inline(always)]
                || {
                    for (index, blocks) in blocks.chunks_exact_mut(U::BLOCKS).enumerate() {
                        let start = U::FORMAT.bytes(index * U::BLOCKS * BLOCK);
                        let ahead = words.as_ptr().wrapping_byte_add(start * S::LANES + READ_AHEAD);
                        for line in
                            0..(U::FORMAT.bytes(U::BLOCKS * BLOCK) * S::LANES).div_ceil(CACHE_LINE)
                        {
                            simd.prefetch_l1(ahead.wrapping_byte_add(line * CACHE_LINE).cast());
                        }
                        U::unpack(Strip { simd, words }, start, blocks, side);
                        if is_paired::<S, WORDS>() {
                            for [a, b] in
                                blocks.iter_mut().flat_map(|it| it.words.as_chunks_mut().0)
                            {
                                [a[side], b[side]] = simd.pair_words([a[side], b[side]]);
                            }
                        }
                    }
                },
            );
        }
    }
}
