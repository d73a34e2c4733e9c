//! How threads share attention: by tiles of lanes and heads of the keys.

use super::inputs::AttentionInputs;
use super::tile::Tile;
use super::visible::Visible;
use crate::instructions::{Instructions, with_simd};
use crate::pool::Pool;
use crate::shared_slice::SharedSlice;
use crate::simd::Simd;

/// A pass of so few tokens is usually generating for several sequences, which see different cells.
/// A tile visits every cell that any of its tokens sees, so it is then only one vector wide.
const MOST_TOKENS_OF_NARROW_TILES: usize = 48;

impl Instructions {
    /// Sets `output` to the attention of each token, and within that of each head of the queries.
    /// A token that sees no cell, or is not wanted, gets zeros.
    ///
    /// # Panics
    /// If a width is not [taken](super::Cache::takes_width), the sizes do not fit each other, or a
    /// row lies outside its slice.
    pub fn attention(self, inputs: AttentionInputs, output: &mut [f32], pool: &mut Pool) {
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
        with_simd!(self, simd => start(simd, inputs, &tokens, output, pool))
    }
}

fn start<S: Simd>(
    simd: S,
    inputs: AttentionInputs,
    tokens: &[usize],
    output: &mut [f32],
    pool: &mut Pool,
) {
    let group = inputs.queries.heads / inputs.keys.units.heads;
    let lanes =
        tokens.iter().flat_map(|&token| (0..group).map(move |head| (token, head))).collect();
    if tokens.len() <= MOST_TOKENS_OF_NARROW_TILES {
        tiles::<S, 1, 8>(simd, inputs, lanes, output, pool)
    } else if S::REGISTERS >= 32 {
        tiles::<S, 3, 8>(simd, inputs, lanes, output, pool)
    } else {
        tiles::<S, 3, 4>(simd, inputs, lanes, output, pool)
    }
}

fn tiles<S: Simd, const VECTORS: usize, const GROUP: usize>(
    simd: S,
    inputs: AttentionInputs,
    lanes: Vec<(usize, usize)>,
    output: &mut [f32],
    pool: &mut Pool,
) {
    let (key_heads, width) = (inputs.keys.units.heads, inputs.values.width());
    let units = lanes.len().div_ceil(VECTORS * S::LANES) * key_heads;
    let output = SharedSlice::new(output);
    let row = |token: usize, head: usize| {
        // SAFETY: each token and head is in one unit, and the pool gave that to this thread.
        unsafe { output.part((token * inputs.queries.heads + head) * width, width) }
    };
    pool.share(units, &|units, buffers| {
        let mut last = None;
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
                    Tile::<S, VECTORS, GROUP> { simd, inputs: &inputs, lanes, visible, key_head }
                        .attend(buffers, row);
                },
            );
        }
    });
}
