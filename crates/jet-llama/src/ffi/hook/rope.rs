//! The angles of rotary position encoding, worked out once for all the layers of a graph.

use std::sync::Arc;

use jet_kernels::RowOperation;
use llama_cpp_sys_2 as sys;

use super::tensor::{Tensor, float, unset};

/// From ggml.h; the bindings leave it out.
const ROPE_TYPE_NEOX: i32 = 2;

/// A node's parameters, its positions, and any divisors of its frequencies.
type Key = ([i32; 16], Tensor, Option<Tensor>);

#[derive(Default)]
pub(super) struct RopeTables(Vec<(Key, Arc<[f32]>)>);

impl RopeTables {
    /// The operation, and for each token its cosines and then its sines. None for YaRN and for
    /// positions of several dimensions.
    pub fn of(&mut self, node: Tensor) -> Option<(RowOperation, Arc<[f32]>)> {
        let key @ (parameters, positions, divisors) =
            (node.parameters(), node.source(1)?, node.source(2));
        // The parameters that are skipped matter to YaRN alone.
        let [0, rotated, mode, 0, _, base, frequency_scale, 0, size, _, _, rest @ ..] = parameters
        else {
            return None;
        };
        let [head_width, _, tokens, 1] = node.sizes() else { return None };
        let is_neox = mode == ROPE_TYPE_NEOX;
        let rotated = usize::try_from(rotated).ok().filter(|it| (2..=head_width).contains(it))?;
        if !(unset(&rest) && (is_neox || mode == 0) && positions.count() == tokens) {
            return None;
        }
        let operation = RowOperation::Rope { head_width, is_neox };
        if let Some((_, angles)) = self.0.iter().find(|(known, _)| *known == key) {
            return Some((operation, angles.clone()));
        }
        let pairs = rotated / 2;
        let divisors =
            divisors.map_or(Some(vec![1.0_f32; pairs]), |it| it.leaf_values(sys::GGML_TYPE_F32))?;
        let positions = positions.leaf_values::<i32>(sys::GGML_TYPE_I32)?;
        let divisors = divisors.get(..pairs)?;
        let step = float(base).powf(-2.0 / rotated as f32);
        let mut angles = vec![0.0; tokens * 2 * pairs];
        for (angles, position) in angles.chunks_mut(2 * pairs).zip(positions) {
            let mut angle = position as f32;
            for (pair, divisor) in divisors.iter().enumerate() {
                let (sine, cosine) = (float(frequency_scale) * (angle / divisor)).sin_cos();
                (angles[pair], angles[pairs + pair]) = (cosine * float(size), sine * float(size));
                angle *= step;
            }
        }
        let angles = Arc::<[f32]>::from(angles);
        self.0.push((key, angles.clone()));
        Some((operation, angles))
    }
}
