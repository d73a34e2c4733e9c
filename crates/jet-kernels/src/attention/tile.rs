//! Attention for a tile of lanes that share a head of the keys.

use bytemuck::{cast_slice_mut, must_cast_slice};

use super::cache::{Cache, Cell};
use super::inputs::AttentionInputs;
use super::visible::Visible;
use crate::exp::exp2_of_negative;
use crate::pool::Buffers;
use crate::simd::{Simd, from_lanes, to_lanes};

/// So many keys or values of a usual head, as floats, leave room in a first-level cache.
const CHUNK_CELLS: usize = 32;

/// A tile is `VECTORS` vectors of lanes. `GROUP` cells or columns are summed together in registers.
pub(super) struct Tile<'a, S: Simd, const VECTORS: usize, const GROUP: usize> {
    pub simd: S,
    pub inputs: &'a AttentionInputs<'a>,
    /// Each lane's token, and its head among those that share the keys.
    pub lanes: &'a [(usize, usize)],
    pub visible: &'a Visible<S, VECTORS>,
    pub key_head: usize,
}

impl<S: Simd, const VECTORS: usize, const GROUP: usize> Tile<'_, S, VECTORS, GROUP> {
    /// Writes each lane's result to the row that `output` gives for its token and head.
    #[inline(always)]
    pub fn attend<'o>(
        &self,
        buffers: &mut Buffers,
        output: impl Fn(usize, usize) -> &'o mut [f32],
    ) {
        let (simd, AttentionInputs { keys, values, .. }) = (self.simd, self.inputs);
        let [strip, columns, floats, scores] = buffers;
        // In steps, so that a growing context seldom makes the buffer grow.
        let cells = self.visible.cells.len();
        let scores = &mut scores.take(cells.next_multiple_of(1024))[..cells];

        let queries = columns.take(keys.width());
        self.read_queries(strip.take(keys.width()), queries);
        let chunk = floats.take(CHUNK_CELLS * keys.width());
        let sinks = self.sinks();
        let top = simd.run(
            #[inline(always)]
            || self.score(queries, chunk, sinks, scores),
        );

        let sums = columns.take(values.width());
        let chunk = floats.take(CHUNK_CELLS * values.width());
        let totals = simd.run(
            #[inline(always)]
            || self.sum_values(scores, top, chunk, sums),
        );

        let strip = strip.take(values.width());
        for (vector, lanes) in self.lanes.chunks(S::LANES).enumerate() {
            let sunk = exp2_of_negative(simd, simd.sub(sinks[vector], top[vector]));
            let total = simd.add(totals[vector], sunk);
            // The top score adds one to the total, so a lane with less sees no cell.
            let inverse = simd.zero_below(simd.div(simd.splat(1.0), total), total, simd.splat(0.5));
            for (to, sums) in strip.iter_mut().zip(&*sums) {
                *to = simd.mul(sums[vector], inverse);
            }
            from_lanes(
                simd,
                strip,
                #[inline(always)]
                |lane, first, floats| {
                    if let Some(&(token, head)) = lanes.get(lane) {
                        simd.store(floats, &mut output(token, self.head(head))[first..]);
                    }
                },
            );
        }
    }

    #[inline(always)]
    fn head(&self, within_group: usize) -> usize {
        self.key_head * (self.inputs.queries.heads / self.inputs.keys.units.heads) + within_group
    }

    /// Each lane's sink, in powers of two.
    #[inline(always)]
    fn sinks(&self) -> [S::F; VECTORS] {
        let mut vectors = [self.simd.splat(f32::NEG_INFINITY); VECTORS];
        if let Some(sinks) = self.inputs.sinks {
            for (lane, &(_, head)) in cast_slice_mut(&mut vectors).iter_mut().zip(self.lanes) {
                *lane = sinks[self.head(head)] * std::f32::consts::LOG2_E;
            }
        }
        vectors
    }

    /// The queries are scaled by log2(e), so that the softmax can use powers of two.
    #[inline(always)]
    fn read_queries(&self, strip: &mut [S::I], queries: &mut [[S::F; VECTORS]]) {
        let simd = self.simd;
        let scale = simd.splat(self.inputs.scale * std::f32::consts::LOG2_E);
        for vector in 0..VECTORS {
            let row = |lane: usize| {
                let (token, head) =
                    self.lanes[(vector * S::LANES + lane).min(self.lanes.len() - 1)];
                must_cast_slice(self.inputs.queries.row(token, self.head(head)))
            };
            to_lanes(simd, row, strip);
            for (query, &bits) in queries.iter_mut().zip(&*strip) {
                query[vector] = simd.mul(simd.floats(bits), scale);
            }
        }
    }

    /// Sets `floats` to the rows of the cells from `first` on, and returns those cells.
    #[inline(always)]
    fn widen(&self, cache: &Cache, first: usize, floats: &mut [f32]) -> &[Cell] {
        let mut chunks = self.visible.cells[first..].chunks(CHUNK_CELLS);
        let [cells, later] = [(); 2].map(|()| chunks.next().unwrap_or_default());
        let (simd, head) = (self.simd, self.key_head);
        simd.run(
            #[inline(always)]
            || cache.widen(simd, head, [cells, later], floats),
        );
        cells
    }

    /// Sets every cell's scores, and returns the highest of those and `top` in each lane.
    #[inline(always)]
    fn score(
        &self,
        queries: &[[S::F; VECTORS]],
        keys: &mut [f32],
        mut top: [S::F; VECTORS],
        scores: &mut [[S::F; VECTORS]],
    ) -> [S::F; VECTORS] {
        let (simd, width) = (self.simd, queries.len());
        // Finite, so that a hidden cell's score stays below it.
        for top in &mut top {
            *top = simd.max(*top, simd.splat(f32::MIN));
        }
        for (index, scores) in scores.chunks_mut(CHUNK_CELLS).enumerate() {
            let cells = self.widen(&self.inputs.keys, index * CHUNK_CELLS, keys);
            let groups =
                scores.as_chunks_mut::<GROUP>().0.iter_mut().zip(cells.chunks_exact(GROUP));
            for ((scores, cells), keys) in groups.zip(keys.chunks_exact(GROUP * width)) {
                let mut sums = [[simd.splat(0.0); VECTORS]; GROUP];
                add_products(simd, &mut sums, queries, keys, [1, width]);
                for ((scores, sums), cell) in scores.iter_mut().zip(sums).zip(cells) {
                    let bias = &self.visible.biases[cell.bias as usize];
                    for vector in 0..VECTORS {
                        scores[vector] = simd.add(sums[vector], bias[vector]);
                        top[vector] = simd.max(top[vector], scores[vector]);
                    }
                }
            }
        }
        top
    }

    /// Sets `sums` to the softmax's numerators times the values, and returns its denominators.
    #[inline(always)]
    fn sum_values(
        &self,
        scores: &mut [[S::F; VECTORS]],
        top: [S::F; VECTORS],
        values: &mut [f32],
        sums: &mut [[S::F; VECTORS]],
    ) -> [S::F; VECTORS] {
        let (simd, width) = (self.simd, sums.len());
        let mut totals = [simd.splat(0.0); VECTORS];
        sums.fill(totals);
        for (index, exponentials) in scores.chunks_mut(CHUNK_CELLS).enumerate() {
            self.widen(&self.inputs.values, index * CHUNK_CELLS, values);
            for exponentials in &mut *exponentials {
                for vector in 0..VECTORS {
                    exponentials[vector] =
                        exp2_of_negative(simd, simd.sub(exponentials[vector], top[vector]));
                    totals[vector] = simd.add(totals[vector], exponentials[vector]);
                }
            }
            for (group, place) in sums.as_chunks_mut::<GROUP>().0.iter_mut().enumerate() {
                let mut sums = *place;
                add_products(simd, &mut sums, exponentials, &values[group * GROUP..], [width, 1]);
                *place = sums;
            }
        }
        totals
    }
}

/// Adds each step's lanes to each row of `sums`, times the scalar of that step and row.
#[inline(always)]
fn add_products<S: Simd, const VECTORS: usize, const GROUP: usize>(
    simd: S,
    sums: &mut [[S::F; VECTORS]; GROUP],
    steps: &[[S::F; VECTORS]],
    scalars: &[f32],
    [step_stride, row_stride]: [usize; 2],
) {
    assert!((steps.len() - 1) * step_stride + (GROUP - 1) * row_stride < scalars.len());
    for (step, lanes) in steps.iter().enumerate() {
        for (row, sums) in sums.iter_mut().enumerate() {
            // SAFETY: the highest index was checked above.
            let scalar = unsafe { *scalars.get_unchecked(step * step_stride + row * row_stride) };
            for (sum, &lanes) in sums.iter_mut().zip(lanes) {
                *sum = simd.mul_add(simd.splat(scalar), lanes, *sum);
            }
        }
    }
}
