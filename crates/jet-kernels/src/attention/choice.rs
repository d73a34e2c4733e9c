//! The attention kernels that this processor can run.

use super::inputs::AttentionInputs;
use super::kernel::Kernel;
use crate::computation::Computation;

/// A kernel that this processor can run.
pub struct Attention(Box<dyn Kernel>);

impl Attention {
    /// The fastest comes first.
    pub fn available() -> Vec<Self> {
        Self::avx2().into_iter().collect()
    }

    pub fn avx2() -> Option<Self> {
        cfg_select! {
            target_arch = "x86_64" => crate::x86::Avx2::detect().map(Self::new),
            _ => None,
        }
    }

    fn new(kernel: impl Kernel + 'static) -> Self {
        Self(Box::new(kernel))
    }

    pub fn name(&self) -> &'static str {
        self.0.name()
    }

    /// Whether keys or values of this width fill the kernel's vectors.
    pub fn takes_width(&self, width: usize) -> bool {
        width > 0 && width.is_multiple_of(self.0.vector())
    }

    /// The computation of setting `output` to a row of weighted values for each token, and within
    /// that for each head of the queries. A token that sees no cell gets zeros.
    ///
    /// # Panics
    /// If the kernel does not [take](Self::takes_width) a width, the sizes do not fit each other,
    /// or there are no threads. Running the computation panics if a row lies outside its slice.
    pub fn computation<'a>(
        &self,
        inputs: AttentionInputs<'a>,
        output: &'a mut [f32],
        threads: usize,
    ) -> Computation<'a> {
        let AttentionInputs { queries, keys, values, .. } = inputs;
        assert!(self.takes_width(keys.width) && self.takes_width(values.width), "widths");
        assert!(inputs.agree(), "the sizes of attention's inputs do not fit each other");
        let rows = queries.positions.checked_mul(queries.heads);
        let size = rows.and_then(|rows| rows.checked_mul(values.width));
        assert_eq!(Some(output.len()), size, "output");
        self.0.computation(inputs, output, threads)
    }
}
