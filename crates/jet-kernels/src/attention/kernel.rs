//! What each attention kernel offers.

use super::inputs::AttentionInputs;
use crate::computation::Computation;

/// It is implemented on proofs of the processor's instructions, which is why its methods are safe.
pub(super) trait Kernel: Send + Sync {
    fn name(&self) -> &'static str;

    /// The floats in a vector, of which the widths of keys and values must be multiples.
    fn vector(&self) -> usize;

    fn computation<'a>(
        &self,
        inputs: AttentionInputs<'a>,
        output: &'a mut [f32],
        threads: usize,
    ) -> Computation<'a>;
}
