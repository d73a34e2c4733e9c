//! The innermost loop: a chunk of a panel times a few tokens, with all sums in registers.

use std::ops::Range;

use super::activations::ActivationChunk;
use super::block::{
    BYTES, CHUNK_BLOCKS, FLOATS, STRIPS, Scaling, WeightBlock, is_narrow, is_paired,
};
use super::unpack::Unpack;
use crate::simd::{CACHE_LINE, Simd};

/// One token's products with a panel.
pub(super) type Sums<S> = [<S as Simd>::F; STRIPS];

/// With 32 registers, 24 hold a tile's integer and float sums. With 16, eight hold the integers, or
/// six if each product needs a register on its way to the sum.
pub(super) const fn tile_tokens<S: Simd, const WORDS: usize>() -> usize {
    match S::REGISTERS {
        32.. => 6,
        _ if is_narrow::<S, WORDS>() => 3,
        _ => 4,
    }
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

/// Adds the chunk's products to the sums. A whole tile is inlined, so this belongs within `run`.
#[inline(always)]
pub(super) fn add_tile<S: Simd, U: Unpack<S, WORDS>, const WORDS: usize>(
    simd: S,
    tile: Tile<S, WORDS>,
) {
    macro_rules! of {
        ($tokens:literal) => {
            match const { $tokens == tile_tokens::<S, WORDS>() } {
                true => add_tokens::<S, U, WORDS, $tokens>(simd, tile),
                false => simd.run(
                    #[inline(always)]
                    || add_tokens::<S, U, WORDS, $tokens>(simd, tile),
                ),
            }
        };
    }
    match tile.sums.len() {
        1 => of!(1),
        2 => of!(2),
        4 if const { tile_tokens::<S, WORDS>() > 3 } => of!(4),
        5 if const { tile_tokens::<S, WORDS>() > 4 } => of!(5),
        6 if const { tile_tokens::<S, WORDS>() > 4 } => of!(6),
        _ => of!(3),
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
    let is_narrow = is_narrow::<S, WORDS>();
    if !is_first && !is_narrow {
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
        prefetch_weights::<S, WORDS, TOKENS>(simd, next_weights);
        let mut offset = CACHE_LINE;
        while offset < bytes_per_block {
            prefetch_weights::<S, WORDS, TOKENS>(simd, next_weights.wrapping_add(offset));
            offset += CACHE_LINE;
        }
        next_weights = next_weights.wrapping_add(bytes_per_block);
        match WORDS {
            FLOATS => add_floats(simd, block, tokens, index, &mut totals),
            _ => add_integers::<S, U, WORDS, TOKENS>(simd, block, tokens, index, &mut totals),
        }
    }
    prefetch.next = next_weights;
    if is_narrow {
        for ((totals, sums), token) in totals.iter_mut().zip(&*sums).zip(tokens) {
            for (total, &sum) in totals.iter_mut().zip(sums) {
                let sum = if is_first { simd.splat(0.0) } else { sum };
                *total = simd.mul_add(*total, simd.splat(token.scales[0]), sum);
            }
        }
    }
    sums.copy_from_slice(&totals);
}

/// With few tokens the weights are needed soon, and there are no activations to push out.
#[inline(always)]
fn prefetch_weights<S: Simd, const WORDS: usize, const TOKENS: usize>(simd: S, address: *const u8) {
    if TOKENS < tile_tokens::<S, WORDS>() {
        simd.prefetch_l1(address)
    } else {
        simd.prefetch_l2(address)
    }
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
    let (encoding, is_narrow) = (U::ENCODING, is_narrow::<S, WORDS>());
    let runs = if is_narrow { encoding.narrow_runs() } else { encoding.parts() };
    for run in 0..runs {
        let mut sums = [[simd.word(0); STRIPS]; TOKENS];
        if encoding.scaling.zero() != 0 {
            for (sums, token) in sums.iter_mut().zip(tokens) {
                *sums = [simd.word(token.sums[run][index]); STRIPS];
            }
        }
        let words = run * WORDS / runs..(run + 1) * WORDS / runs;
        match is_paired::<S, WORDS>() {
            true => add_paired_words(simd, block, (tokens, index), words, &mut sums),
            false => add_words(simd, block, (tokens, index), words, &mut sums),
        }
        for ((totals, sums), token) in totals.iter_mut().zip(sums).zip(tokens) {
            for (side, (total, mut sum)) in totals.iter_mut().zip(sums).enumerate() {
                let mut factor = block.factors[run * encoding.parts() / runs][side];
                match is_narrow {
                    true => sum = simd.mul_pairs(sum, simd.word(token.steps[run][index])),
                    false => factor = simd.mul(factor, simd.splat(token.scales[index])),
                }
                *total = simd.mul_add(simd.to_floats(sum), factor, *total);
                if matches!(encoding.scaling, Scaling::Offset) && run == 0 {
                    let sum = simd.splat(f32::from_bits(token.sums[0][index]));
                    *total = simd.mul_add(block.factors[1][side], sum, *total);
                }
            }
        }
    }
}

#[inline(always)]
fn add_words<S: Simd, const WORDS: usize, const TOKENS: usize>(
    simd: S,
    block: &WeightBlock<S, WORDS>,
    (tokens, index): ([&ActivationChunk<WORDS>; TOKENS], usize),
    words: Range<usize>,
    sums: &mut [[S::I; STRIPS]; TOKENS],
) {
    for at in words {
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
}

/// The same, by matrix products. A token without a partner is paired with itself.
#[inline(always)]
fn add_paired_words<S: Simd, const WORDS: usize, const TOKENS: usize>(
    simd: S,
    block: &WeightBlock<S, WORDS>,
    (tokens, index): ([&ActivationChunk<WORDS>; TOKENS], usize),
    words: Range<usize>,
    sums: &mut [[S::I; STRIPS]; TOKENS],
) {
    for pair in 0..TOKENS.div_ceil(2) {
        let (a, b) = (2 * pair, (2 * pair + 1).min(TOKENS - 1));
        let mut paired = [[simd.word(0); 2]; STRIPS];
        for (side, paired) in paired.iter_mut().enumerate() {
            *paired = simd.pair_sums([sums[a][side], sums[b][side]]);
        }
        for at in words.clone().step_by(2) {
            let activations = [tokens[a].pair(at, index), tokens[b].pair(at, index)];
            for (side, paired) in paired.iter_mut().enumerate() {
                let weights = [block.words[at][side], block.words[at + 1][side]];
                *paired = simd.dot_matrices(*paired, weights, activations);
            }
        }
        for (side, paired) in paired.into_iter().enumerate() {
            [sums[a][side], sums[b][side]] = simd.pair_sums(paired);
        }
    }
}
