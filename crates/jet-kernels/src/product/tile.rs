//! The innermost loop: a chunk of a panel times a few tokens, with all sums in registers.

use super::block::{ActivationChunk, BYTES, CHUNK_BLOCKS, FLOATS, STRIPS, Scaling, WeightBlock};
use super::unpack::Unpack;
use crate::simd::{CACHE_LINE, Simd};

/// One token's products with a panel.
pub(super) type Sums<S> = [<S as Simd>::F; STRIPS];

/// With 32 registers, 24 hold a tile's integer and float sums. With 16, eight hold the integers.
pub(super) const fn tile_tokens<S: Simd>() -> usize {
    if S::REGISTERS >= 32 { 6 } else { 4 }
}

pub(super) struct Tile<'a, S: Simd, const WORDS: usize> {
    pub weights: &'a [WeightBlock<S, WORDS>],
    /// The same columns of each input row.
    pub activations: &'a [ActivationChunk<WORDS>],
    /// The input rows of this tile, then of the later ones.
    pub inputs: &'a [u32],
    /// One for each of the tile's tokens.
    pub sums: &'a mut [Sums<S>],
    /// Whether the sums start from zero.
    pub is_first: bool,
    pub prefetch: &'a mut Prefetch,
}

/// The weights that come next. A panel has more rows than the hardware prefetcher can follow, so a
/// pass of few tokens would mostly wait for memory. Each block therefore prefetches a part of them.
pub(super) struct Prefetch {
    next: *const u8,
    bytes_per_block: usize,
}

impl Prefetch {
    pub fn new(first: *const u8, bytes: usize, blocks: usize) -> Self {
        Self { next: first, bytes_per_block: bytes.div_ceil(blocks) }
    }
}

/// Adds the chunk's products to the sums.
#[inline(always)]
pub(super) fn add_tile<S: Simd, U: Unpack<S, WORDS>, const WORDS: usize>(
    simd: S,
    tile: Tile<S, WORDS>,
) {
    macro_rules! of {
        ($tokens:literal) => {
            simd.run(
                #[inline(always)]
                || add_tokens::<S, U, WORDS, $tokens>(simd, tile),
            )
        };
    }
    match tile.sums.len() {
        1 => of!(1),
        2 => of!(2),
        3 => of!(3),
        5 if const { tile_tokens::<S>() > 4 } => of!(5),
        6 if const { tile_tokens::<S>() > 4 } => of!(6),
        _ => of!(4),
    }
}

#[inline(always)]
fn add_tokens<S: Simd, U: Unpack<S, WORDS>, const WORDS: usize, const TOKENS: usize>(
    simd: S,
    Tile { weights, activations, inputs, sums, is_first, prefetch }: Tile<S, WORDS>,
) {
    let mut tokens = [&activations[0]; TOKENS];
    for (token, &input) in tokens.iter_mut().zip(&inputs[..TOKENS]) {
        *token = &activations[input as usize];
    }
    // After the last tile comes the first again, with the next panel.
    let mut next_tokens = [activations.as_ptr(); TOKENS];
    for (at, next) in next_tokens.iter_mut().enumerate() {
        *next = next.wrapping_add(inputs.get(TOKENS + at).map_or(at, |&input| input as usize));
    }
    let mut totals = [[simd.splat(0.0); STRIPS]; TOKENS];
    if !is_first {
        totals.copy_from_slice(sums);
    }
    let Prefetch { next: mut next_weights, bytes_per_block } = *prefetch;
    for (index, block) in weights[..weights.len().min(CHUNK_BLOCKS)].iter().enumerate() {
        let share = size_of::<ActivationChunk<WORDS>>() / CHUNK_BLOCKS;
        for next in next_tokens {
            for line in 0..share.div_ceil(CACHE_LINE) {
                simd.prefetch_l1(next.cast::<u8>().wrapping_add(index * share + line * CACHE_LINE));
            }
        }
        simd.prefetch_l2(next_weights);
        let mut offset = CACHE_LINE;
        while offset < bytes_per_block {
            simd.prefetch_l2(next_weights.wrapping_add(offset));
            offset += CACHE_LINE;
        }
        next_weights = next_weights.wrapping_add(bytes_per_block);
        match WORDS {
            FLOATS => add_floats(simd, block, tokens, index, &mut totals),
            _ => add_integers::<S, U, WORDS, TOKENS>(simd, block, tokens, index, &mut totals),
        }
    }
    prefetch.next = next_weights;
    sums.copy_from_slice(&totals);
}

#[inline(always)]
fn add_floats<S: Simd, const WORDS: usize, const TOKENS: usize>(
    simd: S,
    block: &WeightBlock<S, WORDS>,
    tokens: [&ActivationChunk<WORDS>; TOKENS],
    index: usize,
    totals: &mut [Sums<S>; TOKENS],
) {
    for (column, weights) in block.words.iter().enumerate() {
        for (totals, token) in totals.iter_mut().zip(tokens) {
            let value = simd.splat(f32::from_bits(token.words[column][index]));
            for (total, &weights) in totals.iter_mut().zip(weights) {
                *total = simd.mul_add(simd.floats(weights), value, *total);
            }
        }
    }
}

#[inline(always)]
fn add_integers<S: Simd, U: Unpack<S, WORDS>, const WORDS: usize, const TOKENS: usize>(
    simd: S,
    block: &WeightBlock<S, WORDS>,
    tokens: [&ActivationChunk<WORDS>; TOKENS],
    index: usize,
    totals: &mut [Sums<S>; TOKENS],
) {
    let parts = if matches!(U::SCALING, Scaling::Halves { .. }) { 2 } else { 1 };
    let has_zero = !matches!(U::SCALING, Scaling::Offset | Scaling::Whole { zero: 0 });
    let is_narrow = WORDS == BYTES && S::HAS_NARROW_SUMS;
    // A narrow sum takes two products from each word, and eight words' fit if weights have 4 bits.
    let run = if is_narrow { BYTES >> (U::BITS - 4).min(3) } else { WORDS / parts };
    for part in 0..parts {
        let mut exact = [[simd.word(0); STRIPS]; TOKENS];
        if has_zero {
            for (exact, token) in exact.iter_mut().zip(tokens) {
                *exact = [simd.word(token.sums[part][index]); STRIPS];
            }
        }
        for run_index in 0..WORDS / parts / run {
            let mut sums = if is_narrow { [[simd.word(0); STRIPS]; TOKENS] } else { exact };
            for step in 0..run {
                let at = part * WORDS / parts + run_index * run + step;
                for (sums, token) in sums.iter_mut().zip(tokens) {
                    let word = simd.word(token.words[at][index]);
                    for (sum, &weights) in sums.iter_mut().zip(&block.words[at]) {
                        *sum = match WORDS {
                            BYTES => simd.dot_bytes(*sum, weights, word),
                            _ => simd.dot_pairs(*sum, weights, word),
                        };
                    }
                }
            }
            for (exact, &sum) in exact.as_flattened_mut().iter_mut().zip(sums.as_flattened()) {
                *exact = if is_narrow { simd.add_words(*exact, simd.widen_sums(sum)) } else { sum };
            }
        }
        for token in 0..TOKENS {
            let ActivationChunk { scales, sums, .. } = tokens[token];
            for (side, total) in totals[token].iter_mut().enumerate() {
                let factor = simd.mul(block.factors[part][side], simd.splat(scales[index]));
                *total = simd.mul_add(simd.to_floats(exact[token][side]), factor, *total);
                if matches!(U::SCALING, Scaling::Offset) {
                    let sum = simd.splat(f32::from_bits(sums[0][index]));
                    *total = simd.mul_add(block.factors[1][side], sum, *total);
                }
            }
        }
    }
}
