//! Attention in AVX2. The threads take the pairs of a tile and a key head in turn.

use super::inputs::AttentionInputs;
use super::kernel::Kernel;
use super::tile::{Head, TILE_TOKENS, VECTOR, Visible, Workspace};
use crate::computation::{Computation, Work};
use crate::shared_slice::SharedSlice;
use crate::x86::Avx2;

/// A pass of so few tokens is usually one of thoughts side by side, which each see other cells. A
/// tile visits all that any of its tokens sees, so it then takes fewer tokens, and all their heads.
const MOST_TOKENS_WITH_PACKED_HEADS: usize = 48;

impl Kernel for Avx2 {
    fn name(&self) -> &'static str {
        "AVX2"
    }

    fn vector(&self) -> usize {
        VECTOR
    }

    fn computation<'a>(
        &self,
        inputs: AttentionInputs<'a>,
        output: &'a mut [f32],
        threads: usize,
    ) -> Computation<'a> {
        Computation::new(
            Tiles { _processor: *self, inputs, output: SharedSlice::new(output) },
            threads,
        )
    }
}

struct Tiles<'a> {
    _processor: Avx2,
    inputs: AttentionInputs<'a>,
    output: SharedSlice<'a, f32>,
}

impl Work for Tiles<'_> {
    unsafe fn run(&self, thread: usize, threads: usize) {
        let AttentionInputs { queries, keys, values, mask, scale } = self.inputs;
        let (tokens, heads) = (queries.positions, queries.heads);
        let (cells, key_heads) = (keys.positions, keys.heads);
        let group = heads / key_heads;

        let mut workspace = Workspace::new(keys.width, values.width);
        let packs = tokens <= MOST_TOKENS_WITH_PACKED_HEADS && group <= TILE_TOKENS;
        let packed = if packs { group } else { 1 };
        let tile_tokens = TILE_TOKENS / packed;
        let mut states = vec![Head::new(keys.width, values.width); group / packed];
        let (mut visible, mut visible_for) = (Visible::default(), None);
        let units = tokens.div_ceil(tile_tokens) * key_heads;
        for unit in (thread..units).step_by(threads) {
            let (first, key_head) = (unit / key_heads * tile_tokens, unit % key_heads);
            // The token and the query head in each lane of one state.
            let lanes = |state: usize| {
                let first_head = key_head * group + state * packed;
                let heads =
                    move |token| (first_head..first_head + packed).map(move |it| (token, it));
                (first..tokens.min(first + tile_tokens)).flat_map(heads)
            };
            if visible_for.replace(first) != Some(first) {
                match mask {
                    None => visible.all(cells),
                    Some(mask) => {
                        let rows: Vec<_> =
                            lanes(0).map(|(token, _)| &mask.row(token, 0)[..cells]).collect();
                        // SAFETY: `self` holds the proof that the processor has the instructions.
                        unsafe { visible.under(&rows) };
                    }
                }
            }
            for (index, state) in states.iter_mut().enumerate() {
                state.start(lanes(index).map(|(token, head)| queries.row(token, head)), scale);
            }
            // SAFETY: `self` holds the proof that the processor has the instructions.
            unsafe { workspace.attend(&visible, [keys, values], key_head, &mut states) };
            for (index, state) in states.iter().enumerate() {
                for (lane, (token, head)) in lanes(index).enumerate() {
                    let start = (token * heads + head) * values.width;
                    // SAFETY: each token and head is in one unit, and each unit in one share.
                    state.finish(lane, unsafe { self.output.part(start, values.width) });
                }
            }
        }
    }
}
