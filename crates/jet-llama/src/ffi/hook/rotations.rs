//! The angles of rotary position encoding, worked out once for all the layers of a graph.

use std::sync::Arc;

use jet_kernels::RowOperation;

use super::tensor::{Tensor, float, unset};

/// `GGML_ROPE_TYPE_NEOX`, which the bindings leave out.
const ROPE_TYPE_NEOX: i32 = 2;

/// A node's parameters, its positions, and any divisors of its frequencies.
type Key = ([i32; 16], Tensor, Option<Tensor>);

#[derive(Default)]
pub(super) struct Rotations(Vec<(Key, Arc<[f32]>)>);

impl Rotations {
    /// The operation, and for each token its cosines and then its sines. None for YaRN and for
    /// positions of several dimensions.
    pub fn of(&mut self, node: Tensor) -> Option<(RowOperation, Arc<[f32]>)> {
        let key @ (parameters, positions, divisors) =
            (node.parameters(), node.source(1)?, node.source(2));
        // The parameters that are skipped matter to YaRN alone.
        let [0, turned, mode, 0, _, base, stretch, 0, size, _, _, rest @ ..] = parameters else {
            return None;
        };
        let [head_width, _, tokens, 1] = node.sizes() else { return None };
        let is_neox = mode == ROPE_TYPE_NEOX;
        let turned = usize::try_from(turned).ok().filter(|it| (2..=head_width).contains(it))?;
        if !(unset(&rest) && (is_neox || mode == 0) && positions.count() == tokens) {
            return None;
        }
        let operation = RowOperation::Rope { head_width, is_neox };
        if let Some((_, turns)) = self.0.iter().find(|(known, _)| *known == key) {
            return Some((operation, turns.clone()));
        }
        let pairs = turned / 2;
        let divisors = divisors.map_or(Some(vec![1.0; pairs]), Tensor::given)?;
        let divisors = divisors.get(..pairs)?;
        let step = float(base).powf(-2.0 / turned as f32);
        let mut turns = vec![0.0; tokens * 2 * pairs];
        for (turns, position) in turns.chunks_mut(2 * pairs).zip(positions.given::<i32>()?) {
            let mut angle = position as f32;
            for (pair, divisor) in divisors.iter().enumerate() {
                let (sine, cosine) = (float(stretch) * (angle / divisor)).sin_cos();
                (turns[pair], turns[pairs + pair]) = (cosine * float(size), sine * float(size));
                angle *= step;
            }
        }
        let turns = Arc::<[f32]>::from(turns);
        self.0.push((key, turns.clone()));
        Some((operation, turns))
    }
}
