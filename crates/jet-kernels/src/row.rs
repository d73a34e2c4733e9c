//! The small operations between products, on one token's row while it is in the cache.

use crate::exp::exp_of_negative;
use crate::instructions::{Instructions, with_simd};
use crate::simd::Simd;

#[derive(Debug, Clone, Copy, PartialEq)]
pub enum RowOperation {
    Add,
    Multiply,
    Scale {
        factor: f32,
        bias: f32,
    },
    /// RMS norm, or with `centres` layer norm, without a learned scale.
    Normalise {
        centres: bool,
        epsilon: f32,
    },
    /// Applies the function. With `gates`, the result then multiplies the other row, as in SwiGLU.
    Activate {
        function: Nonlinearity,
        gates: bool,
    },
    /// gpt-oss's gate: `x × sigmoid(slope × x) × (other + 1)`, where `x` is at most `limit` and the
    /// other is within it.
    ClampedSwiglu {
        slope: f32,
        limit: f32,
    },
    /// Rotates pairs of numbers at the start of each head. The other row has a cosine for each
    /// pair, then a sine for each. A pair is two neighbours, or with `is_neox` one from each half.
    Rope {
        head_width: usize,
        is_neox: bool,
    },
}

#[derive(Debug, Clone, Copy, PartialEq)]
pub enum Nonlinearity {
    Silu,
    /// The usual approximation by a hyperbolic tangent.
    Gelu,
}

impl Instructions {
    /// Changes `row` in place. `other` is as long, or empty for an operation on one row.
    pub fn apply(self, operation: RowOperation, row: &mut [f32], other: &[f32]) {
        with_simd!(self, simd => simd.run(#[inline(always)] || apply(operation, row, other)));
    }
}

/// These are plain loops, which the compiler turns into the caller's vector instructions.
#[inline(always)]
fn apply(operation: RowOperation, row: &mut [f32], other: &[f32]) {
    match operation {
        RowOperation::Add => combine(row, other, |a, b| a + b),
        RowOperation::Multiply => combine(row, other, |a, b| a * b),
        RowOperation::Scale { factor, bias } => change(row, |x| x.mul_add(factor, bias)),
        RowOperation::Normalise { centres, epsilon } => {
            let centre = if centres { mean(row, |x| x) } else { 0.0 };
            let factor = 1.0 / (mean(row, |x| (x - centre) * (x - centre)) + epsilon).sqrt();
            change(row, |x| (x - centre) * factor);
        }
        RowOperation::Activate { function, gates } => {
            // Both functions are x × sigmoid(x × (linear + cubic × x²)).
            let (linear, cubic) = match function {
                Nonlinearity::Silu => (1.0, 0.0),
                Nonlinearity::Gelu => (1.595_769_2, 1.595_769_2 * 0.044_715),
            };
            match gates {
                true => combine(
                    row,
                    other,
                    #[inline(always)]
                    |x, up| activate(x, linear, cubic) * up,
                ),
                false => change(
                    row,
                    #[inline(always)]
                    |x| activate(x, linear, cubic),
                ),
            }
        }
        RowOperation::ClampedSwiglu { slope, limit } => combine(
            row,
            other,
            #[inline(always)]
            |x, up| {
                // Unlike `min` and `max`, these let a NaN through.
                let at_most = |value: f32| if value > limit { limit } else { value };
                activate(at_most(x), slope, 0.0) * (1.0 - at_most(-at_most(up)))
            },
        ),
        RowOperation::Rope { head_width, is_neox } => {
            let (cosines, sines) = other.split_at(other.len() / 2);
            for head in row.chunks_exact_mut(head_width) {
                let rotated = &mut head[..other.len()];
                if is_neox {
                    let (first, second) = rotated.split_at_mut(sines.len());
                    for ((a, b), (cos, sin)) in
                        first.iter_mut().zip(second).zip(cosines.iter().zip(sines))
                    {
                        (*a, *b) = (*a * cos - *b * sin, *a * sin + *b * cos);
                    }
                } else {
                    for ([a, b], (cos, sin)) in
                        rotated.as_chunks_mut().0.iter_mut().zip(cosines.iter().zip(sines))
                    {
                        (*a, *b) = (*a * cos - *b * sin, *a * sin + *b * cos);
                    }
                }
            }
        }
    }
}

#[inline(always)]
fn activate(x: f32, linear: f32, cubic: f32) -> f32 {
    let argument = x * (cubic * x).mul_add(x, linear);
    let small = exp_of_negative(-argument.abs());
    // Tiny results become zero, since denormal products are slow.
    let tail = if argument < -40.0 { 0.0 } else { small };
    x * if argument < 0.0 { tail } else { 1.0 } / (1.0 + small)
}

#[inline(always)]
fn change(row: &mut [f32], to: impl Fn(f32) -> f32) {
    for value in row {
        *value = to(*value);
    }
}

#[inline(always)]
fn combine(row: &mut [f32], other: &[f32], with: impl Fn(f32, f32) -> f32) {
    assert_eq!(row.len(), other.len());
    for (value, &other) in row.iter_mut().zip(other) {
        *value = with(*value, other);
    }
}

#[inline(always)]
fn mean(row: &[f32], of: impl Fn(f32) -> f32) -> f32 {
    const SUMS: usize = 32;
    let (chunks, rest) = row.as_chunks::<SUMS>();
    let mut sums = [0.0; SUMS];
    for chunk in chunks {
        for (sum, &value) in sums.iter_mut().zip(chunk) {
            *sum += of(value);
        }
    }
    (sums.into_iter().sum::<f32>() + rest.iter().map(|&value| of(value)).sum::<f32>())
        / row.len() as f32
}
