//! How threads share a product: they round the input by rows, then multiply by panels of weights.

use std::marker::PhantomData;
use std::ops::Range;

use super::block::{
    ActivationChunk, BYTES, CHUNK, CHUNK_BLOCKS, FLOATS, PAIRS, STRIPS, Scaling, WeightBlock,
};
use super::format::{BLOCK, Format};
use super::operands::{Input, Route, Weights};
use super::tile::{Ahead, Sums, Tile, add_tile, tile_tokens};
use super::unpack::{F32, Halves, KNibbles, Nibbles, Q6K, Q8_0, Strip, Unpack};
use crate::computation::{Computation, Crew, Room};
use crate::instructions::{Instructions, with_simd};
use crate::scratch::Scratch;
use crate::shared_slice::SharedSlice;
use crate::simd::{Simd, to_lanes};

/// Activations that take more do not stay in a second-level cache from one panel to the next. Each
/// chunk of them then meets a band of several panels.
const MOST_CACHED_BYTES: usize = 256 << 10;
const BAND_PANELS: usize = 4;

/// The input of a product, as it was rounded for the weights. The next product may use it again.
#[derive(Default)]
pub struct Activations {
    chunks: Scratch,
    /// The rows, the columns, the words in a block and the weights' scaling.
    held: Option<(usize, usize, usize, Scaling)>,
}

impl Instructions {
    /// The computation of setting each row of `output` to the product that its route names, or to
    /// zeros if it has none. Every call of the input's `fill` ends before the output is written.
    ///
    /// # Panics
    /// If the sizes do not fit each other, or the input has no `fill` and `activations` were not
    /// last made from as many rows for weights of this format and width.
    pub fn product<'a>(
        self,
        weights: Weights<'a>,
        (input, activations): (Input<'a>, &'a mut Activations),
        routes: &[Option<Route>],
        output: SharedSlice<'a, f32>,
        crew: &'a Crew,
    ) -> Computation<'a> {
        let Weights { format, bytes, rows, columns } = weights;
        assert!(rows > 0 && columns > 0 && columns.is_multiple_of(format.group().0), "weights");
        let matrices = bytes.len() / weights.row_bytes() / rows;
        let fits = |route: &Route| route.matrix < matrices && route.input < input.rows;
        assert!(routes.iter().flatten().all(fits), "routes");
        assert_eq!(Some(output.length()), routes.len().checked_mul(rows), "output");
        let job =
            Job { weights, input, activations, groups: groups(routes, matrices), output, crew };
        with_simd!(self, simd => job.start(simd))
    }
}

/// The rows of the input that one matrix multiplies, and the output's row for each.
#[derive(Default, Clone)]
struct Group {
    /// None for the rows that get zeros.
    matrix: Option<usize>,
    inputs: Vec<u32>,
    outputs: Vec<usize>,
}

/// Each row of the output is in one group.
fn groups(routes: &[Option<Route>], matrices: usize) -> Vec<Group> {
    let mut groups = vec![Group::default(); matrices + 1];
    for (output, route) in routes.iter().enumerate() {
        let group = &mut groups[route.map_or(matrices, |route| route.matrix)];
        group.matrix = route.map(|route| route.matrix);
        group.inputs.push(route.map_or(0, |route| route.input as u32));
        group.outputs.push(output);
    }
    groups.retain(|group| !group.outputs.is_empty());
    groups
}

struct Job<'a> {
    weights: Weights<'a>,
    input: Input<'a>,
    activations: &'a mut Activations,
    groups: Vec<Group>,
    output: SharedSlice<'a, f32>,
    crew: &'a Crew,
}

impl<'a> Job<'a> {
    fn start<S: Simd>(self, simd: S) -> Computation<'a> {
        match self.weights.format {
            Format::F32 => self.with::<S, F32, FLOATS>(simd),
            Format::F16 if S::HAS_QUICK_PAIRS => self.with::<S, Halves<false>, PAIRS>(simd),
            Format::F16 => self.with::<S, Halves<false>, FLOATS>(simd),
            Format::BF16 if S::HAS_QUICK_PAIRS => self.with::<S, Halves<true>, PAIRS>(simd),
            Format::BF16 => self.with::<S, Halves<true>, FLOATS>(simd),
            Format::Q8_0 if S::HAS_NARROW_SUMS => self.with::<S, Q8_0, PAIRS>(simd),
            Format::Q8_0 => self.with::<S, Q8_0, BYTES>(simd),
            Format::Q5_0 => self.with::<S, Nibbles<5, false>, BYTES>(simd),
            Format::Q5_1 => self.with::<S, Nibbles<5, true>, BYTES>(simd),
            Format::Q4_0 => self.with::<S, Nibbles<4, false>, BYTES>(simd),
            Format::Q4_1 => self.with::<S, Nibbles<4, true>, BYTES>(simd),
            Format::Q6K => self.with::<S, Q6K, BYTES>(simd),
            Format::Q5K => self.with::<S, KNibbles<5>, BYTES>(simd),
            Format::Q4K => self.with::<S, KNibbles<4>, BYTES>(simd),
        }
    }

    fn with<S: Simd, U: Unpack<S, WORDS>, const WORDS: usize>(self, simd: S) -> Computation<'a> {
        let Self { weights, input, activations, groups, output, crew } = self;
        let wanted = Some((input.rows, weights.columns, WORDS, U::SCALING));
        assert!(input.fill.is_some() || activations.held == wanted, "activations");
        activations.held = wanted;
        let (blocks, chunks) = (weights.columns.div_ceil(BLOCK), weights.columns.div_ceil(CHUNK));
        let work = Multiplication::<S, U, WORDS> {
            simd,
            weights,
            blocks,
            input_rows: input.rows,
            activations: SharedSlice::new(activations.chunks.take(input.rows.strict_mul(chunks))),
            output,
            unpack: PhantomData,
        };
        let panels = weights.rows.div_ceil(STRIPS * S::LANES);
        let rounding = crew.phase(input.rows);
        let multiplying = crew.phase(groups.len() * panels);
        crew.computation(move |room| {
            if let Some(fill) = &input.fill {
                let values = room[0].take(chunks * CHUNK);
                values.fill(0.0);
                rounding.share(|rows| {
                    for row in rows {
                        fill(row, &mut values[..weights.columns]);
                        // SAFETY: the phase gave this row to this thread alone.
                        unsafe { work.round(row, values) };
                    }
                });
                rounding.wait();
            }
            multiplying.share(|mut units| {
                while !units.is_empty() {
                    let (group, first) = (&groups[units.start / panels], units.start % panels);
                    let count = units.len().min(panels - first).min(work.band_panels(group));
                    units.start += count;
                    let (next_group, next) =
                        (groups.get(units.start / panels), units.start % panels);
                    let ahead = work.panel(next_group.and_then(|it| it.matrix).unwrap_or(0), next);
                    // SAFETY: the rounding is over, and the phase gave these panels of this group
                    // to this thread alone.
                    unsafe { work.multiply(group, first..first + count, ahead.as_ptr(), room) };
                }
            });
        })
    }
}

struct Multiplication<'a, S, U, const WORDS: usize> {
    simd: S,
    weights: Weights<'a>,
    /// The blocks in a row.
    blocks: usize,
    input_rows: usize,
    /// By chunk, then row.
    activations: SharedSlice<'a, ActivationChunk<WORDS>>,
    output: SharedSlice<'a, f32>,
    unpack: PhantomData<fn() -> U>,
}

impl<'a, S: Simd, U: Unpack<S, WORDS>, const WORDS: usize> Multiplication<'a, S, U, WORDS> {
    const PANEL_ROWS: usize = STRIPS * S::LANES;

    fn band_panels(&self, group: &Group) -> usize {
        let bytes = group.inputs.len()
            * self.blocks.div_ceil(CHUNK_BLOCKS)
            * size_of::<ActivationChunk<WORDS>>();
        if bytes > MOST_CACHED_BYTES { BAND_PANELS } else { 1 }
    }

    /// A panel's bytes, and all that follow.
    fn panel(&self, matrix: usize, panel: usize) -> &'a [u8] {
        let row = matrix * self.weights.rows + panel * Self::PANEL_ROWS;
        self.weights.bytes.get(row * self.weights.row_bytes()..).unwrap_or_default()
    }

    /// # Safety
    /// No other thread has this row, and none reads the activations yet.
    unsafe fn round(&self, row: usize, values: &[f32]) {
        self.simd.run(
            #[inline(always)]
            || {
                for (chunk, values) in values.as_chunks().0.iter().enumerate() {
                    // SAFETY: each row of each chunk has its own place.
                    let to = unsafe { self.activations.part(chunk * self.input_rows + row, 1) };
                    to[0].round(self.simd, values, U::SCALING);
                }
            },
        );
    }

    /// # Safety
    /// All rows have been rounded, and no other thread has these panels of this group.
    unsafe fn multiply(
        &self,
        group: &Group,
        band: Range<usize>,
        ahead: *const u8,
        room: &mut Room,
    ) {
        let (simd, rows) = (self.simd, self.weights.rows);
        let place = |output: usize, panel: usize| {
            let first = panel * Self::PANEL_ROWS;
            // SAFETY: an output row is in one group, and the caller has these panels of it alone.
            unsafe { self.output.part(output * rows + first, Self::PANEL_ROWS.min(rows - first)) }
        };
        let Some(matrix) = group.matrix else {
            for &output in &group.outputs {
                band.clone().for_each(|panel| place(output, panel).fill(0.0));
            }
            return;
        };
        // SAFETY: the caller vouches that the activations no longer change.
        let activations = unsafe { self.activations.whole() };
        let [words, unpacked, sums, ..] = room;
        let tokens = group.inputs.len();
        let sums = sums.take::<Sums<S>>(band.len() * tokens);
        let steps = tokens.div_ceil(tile_tokens::<S>()) * self.blocks;
        let mut ahead = Ahead::new(ahead, Self::PANEL_ROWS * self.weights.row_bytes(), steps);
        for (chunk, activations) in activations.chunks(self.input_rows).enumerate() {
            let first = chunk * CHUNK_BLOCKS;
            let count = CHUNK_BLOCKS.min(self.blocks - first);
            let weights = unpacked.take(count);
            for (panel, sums) in band.clone().zip(sums.chunks_mut(tokens)) {
                self.unpack(matrix, panel, first, words, weights);
                for (index, sums) in sums.chunks_mut(tile_tokens::<S>()).enumerate() {
                    let start = index * tile_tokens::<S>();
                    let (inputs, is_first, ahead) =
                        (&group.inputs[start..], first == 0, &mut ahead);
                    let tile = Tile { weights, activations, inputs, sums, is_first, ahead };
                    add_tile::<S, U, WORDS>(simd, tile);
                    // Written now, so that the stores drain while the next tile is computed.
                    if first + count == self.blocks {
                        simd.run(
                            #[inline(always)]
                            || {
                                for (&sums, &output) in sums.iter().zip(&group.outputs[start..]) {
                                    simd.store(sums, place(output, panel));
                                }
                            },
                        );
                    }
                }
            }
        }
    }

    /// Fills `blocks` with a panel's, from block `first` on.
    fn unpack(
        &self,
        matrix: usize,
        panel: usize,
        first: usize,
        words: &mut Scratch,
        blocks: &mut [WeightBlock<S, WORDS>],
    ) {
        let (simd, row_bytes) = (self.simd, self.weights.row_bytes());
        let (bytes, start) = (self.panel(matrix, panel), U::FORMAT.bytes(first * BLOCK));
        let rows = self.weights.rows - panel * Self::PANEL_ROWS;
        let words = words.take(U::FORMAT.bytes(blocks.len() * BLOCK).div_ceil(4));
        // Whole blocks never reach past a row's end, so a vector may run on into the next row.
        let ends_in_padding = !self.weights.columns.is_multiple_of(BLOCK);
        for side in 0..STRIPS {
            let row = |lane: usize| match side * S::LANES + lane {
                row if row >= rows => &[][..],
                row if ends_in_padding => &bytes[row * row_bytes..][start..row_bytes],
                row => &bytes[row * row_bytes + start..],
            };
            simd.run(
                #[inline(always)]
                || {
                    to_lanes(simd, row, words);
                    for (index, blocks) in blocks.chunks_exact_mut(U::BLOCKS).enumerate() {
                        let start = U::FORMAT.bytes(index * U::BLOCKS * BLOCK);
                        U::unpack(Strip { simd, words }, start, blocks, side);
                    }
                },
            );
        }
    }
}
