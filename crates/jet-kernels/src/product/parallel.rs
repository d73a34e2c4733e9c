//! How threads share a product: they quantise the input by rows, then multiply by panels of
//! weights.

use std::marker::PhantomData;

use super::block::{BYTES, CHUNK, Encoding, FLOATS, PAIRS};
use super::format::Format;
use super::multiplication::{Group, Multiplication};
use super::operands::{Input, Route, Weights};
use super::packing::Panels;
use super::unpack::{F32, Float16, IQ4NL, IQ4XS, KNibbles, MXFP4, Nibbles, Q3K, Q6K, Q8_0, Unpack};
use crate::instructions::{Instructions, with_simd};
use crate::pool::Pool;
use crate::scratch::Scratch;
use crate::shared_slice::SharedSlice;
use crate::simd::Simd;

/// The input of a product, as it was quantised for the weights. The next product may use it again.
#[derive(Default)]
pub struct Activations {
    chunks: Scratch,
    /// The rows, the columns, the words in a block and the weights' encoding.
    held: Option<(usize, usize, usize, Encoding)>,
}

impl Instructions {
    /// Sets each row of `output` to the product that its route names, or to zeros if it has none.
    /// Every call of the input's `fill` ends before the output is written.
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
        pool: &'a mut Pool,
    ) {
        let Weights { format, rows, columns, .. } = weights;
        assert!(rows > 0 && columns > 0 && format.fits(columns), "weights");
        let matrices = weights.matrices();
        let fits = |route: &Route| route.matrix < matrices && route.input < input.rows;
        assert!(routes.iter().flatten().all(fits), "routes");
        assert_eq!(Some(output.length()), routes.len().checked_mul(rows), "output");
        let job =
            Job { weights, input, activations, groups: groups(routes, matrices), output, pool };
        with_simd!(self, simd => job.start(simd))
    }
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
    pool: &'a mut Pool,
}

impl<'a> Job<'a> {
    fn start<S: Simd>(self, simd: S) {
        match self.weights.format {
            Format::F32 => self.with::<S, F32, FLOATS>(simd),
            Format::F16 if S::HAS_QUICK_PAIRS => self.with::<S, Float16<false>, PAIRS>(simd),
            Format::F16 => self.with::<S, Float16<false>, FLOATS>(simd),
            Format::BF16 if S::HAS_QUICK_PAIRS => self.with::<S, Float16<true>, PAIRS>(simd),
            Format::BF16 => self.with::<S, Float16<true>, FLOATS>(simd),
            Format::Q8_0 => self.with::<S, Q8_0, BYTES>(simd),
            Format::Q5_0 => self.with::<S, Nibbles<5, false>, BYTES>(simd),
            Format::Q5_1 => self.with::<S, Nibbles<5, true>, BYTES>(simd),
            Format::Q4_0 => self.with::<S, Nibbles<4, false>, BYTES>(simd),
            Format::Q4_1 => self.with::<S, Nibbles<4, true>, BYTES>(simd),
            Format::Q6K => self.with::<S, Q6K, BYTES>(simd),
            Format::Q5K => self.with::<S, KNibbles<5>, BYTES>(simd),
            Format::Q4K => self.with::<S, KNibbles<4>, BYTES>(simd),
            Format::Q3K => self.with::<S, Q3K, BYTES>(simd),
            Format::IQ4NL => self.with::<S, IQ4NL, BYTES>(simd),
            Format::IQ4XS => self.with::<S, IQ4XS, BYTES>(simd),
            Format::MXFP4 => self.with::<S, MXFP4, BYTES>(simd),
        }
    }

    fn with<S: Simd, U: Unpack<S, WORDS>, const WORDS: usize>(self, simd: S) {
        let Self { weights, input, activations, groups, output, pool } = self;
        let wanted = Some((input.rows, weights.columns, WORDS, U::ENCODING));
        assert!(input.fill.is_some() || activations.held == wanted, "activations");
        activations.held = wanted;
        let chunks = weights.columns.div_ceil(CHUNK);
        let work = Multiplication::<S, U, WORDS> {
            panels: Panels { simd, weights },
            input_rows: input.rows,
            activations: SharedSlice::new(activations.chunks.take(input.rows.strict_mul(chunks))),
            output,
            unpack: PhantomData,
        };
        let panels = work.panels.per_matrix();
        if let Some(fill) = &input.fill {
            pool.share(input.rows, &|rows, [values, ..]| {
                let values = values.take(chunks * CHUNK);
                values[weights.columns..].fill(0.0);
                for row in rows {
                    fill(row, &mut values[..weights.columns]);
                    // SAFETY: the pool gave this row to this thread alone.
                    unsafe { work.quantise(row, values) };
                }
            });
        }
        pool.share(groups.len() * panels, &|mut units, buffers| {
            while !units.is_empty() {
                let (group, first) = (&groups[units.start / panels], units.start % panels);
                let count = units.len().min(panels - first).min(work.band_panels(group));
                units.start += count;
                let (next_group, next) = (groups.get(units.start / panels), units.start % panels);
                let next = next_group.and_then(|it| it.matrix).unwrap_or(0) * panels + next;
                // SAFETY: all rows are quantised, and the pool gave these panels of this group to
                // this thread alone.
                unsafe { work.multiply(group, first..first + count, next, buffers) };
            }
        });
    }
}
