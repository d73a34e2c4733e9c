//! How threads share attention: by tiles of lanes and heads of the keys.

use super::inputs::AttentionInputs;
use super::tile::Tile;
use super::visible::Visible;
use crate::computation::{Computation, Workspace};
use crate::instructions::{Instructions, with_simd};
use crate::shared_slice::SharedSlice;
use crate::simd::Simd;

/// A pass of so few tokens is usually generating for several sequences, which see different cells.
/// A tile visits every cell that any of its tokens sees, so it is then only one vector wide.
const MOST_TOKENS_OF_NARROW_TILES: usize = 48;

impl Instructions {
    /// The computation of setting `output` to the attention of each token, and within
    /// that of each head of the queries. A token that sees no cell, or is not wanted, gets zeros.
    ///
    /// # Panics
    /// If a width is not [taken](super::Cache::takes_width), or the sizes do not fit each other.
    /// Running the computation panics if a row lies outside its slice.
    pub fn attention<'a>(
        self,
        inputs: AttentionInputs<'a>,
        output: &'a mut [f32],
        workspace: &'a Workspace,
    ) -> Computation<'a> {
        assert!(inputs.agree(), "the sizes of attention's inputs do not fit each other");
        let token_size = inputs.queries.heads.strict_mul(inputs.values.width());
        assert_eq!(Some(output.len()), inputs.queries.positions.checked_mul(token_size), "output");
        let mut tokens = Vec::new();
        for (token, output) in output.chunks_mut(token_size).enumerate() {
            match inputs.wanted.is_none_or(|wanted| wanted[token]) {
                true => tokens.push(token),
                false => output.fill(0.0),
            }
        }
        with_simd!(self, simd => start(simd, inputs, &tokens, output, workspace))
    }
}

fn start<'a, S: Simd>(
    simd: S,
    inputs: AttentionInputs<'a>,
    tokens: &[usize],
    output: &'a mut [f32],
    workspace: &'a Workspace,
) -> Computation<'a> {
    let group = inputs.queries.heads / inputs.keys.units.heads;
    let lanes =
        tokens.iter().flat_map(|&token| (0..group).map(move |head| (token, head))).collect();
    if tokens.len() <= MOST_TOKENS_OF_NARROW_TILES {
        tiles::<S, 1, 8>(simd, inputs, lanes, output, workspace)
    } else if S::REGISTERS >= 32 {
        tiles::<S, 3, 8>(simd, inputs, lanes, output, workspace)
    } else {
        tiles::<S, 3, 4>(simd, inputs, lanes, output, workspace)
    }
}

fn tiles<'a, S: Simd, const VECTORS: usize, const GROUP: usize>(
    simd: S,
    inputs: AttentionInputs<'a>,
    lanes: Vec<(usize, usize)>,
    output: &'a mut [f32],
    workspace: &'a Workspace,
) -> Computation<'a> {
    let (key_heads, width) = (inputs.keys.units.heads, inputs.values.width());
    let phase = workspace.phase(lanes.len().div_ceil(VECTORS * S::LANES) * key_heads);
    let output = SharedSlice::new(output);
    workspace.computation(move |buffers| {
        let mut last = None;
        let row = |token: usize, head: usize| {
            // SAFETY: each token and head is in one unit, and the phase gave that to this thread.
            unsafe { output.part((token * inputs.queries.heads + head) * width, width) }
        };
        phase.share(|units| {
            for unit in units {
                let (index, key_head) = (unit / key_heads, unit % key_heads);
                let first = index * VECTORS * S::LANES;
                let lanes = &lanes[first..lanes.len().min(first + VECTORS * S::LANES)];
                simd.run(
                    #[inline(always)]
                    || {
                        let visible = match last.take() {
                            Some((held, visible)) if held == index => visible,
                            _ => Visible::to(simd, lanes, &inputs, GROUP),
                        };
                        let (_, visible) = last.insert((index, visible));
                        Tile::<S, VECTORS, GROUP> {
                            simd,
                            inputs: &inputs,
                            lanes,
                            visible,
                            key_head,
                        }
                        .attend(buffers, row);
                    },
                );
            }
        });
    })
}
