//! The product kernels that this processor can run.

use super::kernel::Kernel;
use super::operands::{BLOCK, Shape, Weights};
use super::work::{Multiplier, Multiply};
use crate::computation::Computation;

/// A kernel that this processor can run, with the memory that it reuses each time. A token's
/// output does not depend on the other tokens.
pub struct Product {
    name: &'static str,
    activation_bits: u32,
    panel_rows: usize,
    multiplier: Box<dyn Multiply>,
}

impl Product {
    /// The fastest comes first.
    pub fn available() -> Vec<Self> {
        [Self::vnni(), Self::avx2()].into_iter().flatten().collect()
    }

    pub fn vnni() -> Option<Self> {
        cfg_select! {
            target_arch = "x86_64" => crate::x86::Vnni::detect().map(Self::new),
            _ => None,
        }
    }

    pub fn avx2() -> Option<Self> {
        cfg_select! {
            target_arch = "x86_64" => crate::x86::Avx2::detect().map(Self::new),
            _ => None,
        }
    }

    fn new<K: Kernel>(kernel: K) -> Self {
        Self {
            name: K::NAME,
            activation_bits: K::ACTIVATION_BITS,
            panel_rows: K::PANEL_ROWS,
            multiplier: Box::new(Multiplier::new(kernel)),
        }
    }

    pub fn name(&self) -> &'static str {
        self.name
    }

    /// Each block of the input is rounded to signed integers of this size, times one scale.
    pub fn activation_bits(&self) -> u32 {
        self.activation_bits
    }

    /// Whether the shape is not empty, and divides into the kernel's panels and blocks.
    pub fn takes(&self, Shape { rows, columns, tokens }: Shape) -> bool {
        ![rows, columns, tokens].contains(&0)
            && rows.is_multiple_of(self.panel_rows)
            && columns.is_multiple_of(BLOCK)
    }

    /// The computation of setting `output` to each token's products with the rows of `weights`.
    ///
    /// # Panics
    /// If the kernel does not [take](Self::takes) the shape, a slice has another size than the
    /// shape gives it, or there are no threads.
    pub fn computation<'a>(
        &'a mut self,
        shape: Shape,
        weights: Weights<'a>,
        input: &'a [f32],
        output: &'a mut [f32],
        threads: usize,
    ) -> Computation<'a> {
        assert!(self.takes(shape), "the {} product does not take {shape:?}", self.name);
        let Weights::Q8_0(weights) = weights;
        assert_eq!(Some(weights.len()), shape.rows.checked_mul(shape.blocks()), "weights");
        assert_eq!(Some(input.len()), shape.tokens.checked_mul(shape.columns), "input");
        assert_eq!(Some(output.len()), shape.tokens.checked_mul(shape.rows), "output");
        self.multiplier.computation(shape, weights, input, output, threads)
    }
}
