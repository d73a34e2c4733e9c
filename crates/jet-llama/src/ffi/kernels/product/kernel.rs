//! What the kernels share: the weights' format, the activations' order and the walk over a panel.

use std::arch::x86_64::{_MM_HINT_T1, _mm_prefetch};

const CACHE_LINE: usize = 64;
/// The columns that share a scale.
pub(super) const BLOCK: usize = 32;
/// So many blocks of a rearranged panel fill about half of a 32 KiB first-level cache.
const CHUNK_BLOCKS: usize = 16;

/// ggml's `block_q8_0`.
#[derive(Clone, Copy)]
#[repr(C)]
pub struct WeightBlock {
    pub scale_f16: u16,
    pub values: [i8; BLOCK],
}

#[derive(Debug, Clone, Copy)]
pub struct Shape {
    pub rows: usize,
    /// Blocks in a row.
    pub blocks: usize,
    pub tokens: usize,
}

/// A product that works through a panel of weight rows, a tile of tokens at a time.
pub trait Kernel: 'static {
    /// One token's block of columns, quantised.
    type Activation: Copy + Default + Send;
    /// One block of each of a panel's rows, in the order that the kernel reads.
    type Rearranged: Copy;
    /// One token's products with a panel: `PANEL_ROWS` floats.
    type Sums: Copy + Default + AsRef<[f32]>;
    const PANEL_ROWS: usize;
    const TILE_TOKENS: usize;
    const BLANK: Self::Rearranged;

    fn is_available() -> bool;

    /// # Safety
    /// The kernel is available.
    unsafe fn quantise(values: &[f32; BLOCK]) -> Self::Activation;

    /// Fills `chunk` from the first blocks of a panel's rows, which start `stride` blocks apart.
    ///
    /// # Safety
    /// The kernel is available.
    unsafe fn rearrange(weights: &[WeightBlock], stride: usize, chunk: &mut [Self::Rearranged]);

    /// Adds a chunk's products to the `sums` of at most `TILE_TOKENS` tokens.
    ///
    /// # Safety
    /// The kernel is available.
    unsafe fn add_tile(
        chunk: &[Self::Rearranged],
        tile: &[Self::Activation],
        sums: &mut [Self::Sums],
    );

    /// Sets each token's `sums` to its products with a panel's rows.
    ///
    /// # Safety
    /// The kernel is available.
    unsafe fn multiply_panel(
        shape: Shape,
        panel: &[WeightBlock],
        activations: &[Self::Activation],
        sums: &mut [Self::Sums],
    ) {
        sums.fill(Self::Sums::default());
        let mut chunk = [Self::BLANK; CHUNK_BLOCKS];
        // A panel's rows are more streams than the processor foresees, and a pass of few tokens would
        // mostly wait for memory. So the next panel is fetched in order, a share before each tile.
        let mut ahead = panel.as_ptr_range().end;
        let tile_count = shape.tokens.div_ceil(Self::TILE_TOKENS);
        for start in (0..shape.blocks).step_by(CHUNK_BLOCKS) {
            let chunk = &mut chunk[..CHUNK_BLOCKS.min(shape.blocks - start)];
            // SAFETY: the caller has checked the processor.
            unsafe { Self::rearrange(&panel[start..], shape.blocks, chunk) };
            let first = Self::activation_index(shape, 0, start);
            let tiles = activations[first..].chunks(chunk.len() * Self::TILE_TOKENS);
            let share = (chunk.len() * Self::PANEL_ROWS).div_ceil(tile_count);
            for (tile, sums) in tiles.zip(sums.chunks_mut(Self::TILE_TOKENS)) {
                prefetch(ahead, share);
                ahead = ahead.wrapping_add(share);
                // SAFETY: the caller has checked the processor.
                unsafe { Self::add_tile(chunk, tile, sums) };
            }
        }
    }

    fn activation_blocks(shape: Shape) -> usize {
        shape.blocks * shape.tokens.next_multiple_of(Self::TILE_TOKENS)
    }

    /// Activations lie in the order in which they are read: by chunk, tile, block and token.
    fn activation_index(shape: Shape, token: usize, block: usize) -> usize {
        let chunk_start = block - block % CHUNK_BLOCKS;
        let chunk_blocks = CHUNK_BLOCKS.min(shape.blocks - chunk_start);
        let within_chunk = token / Self::TILE_TOKENS * chunk_blocks + block % CHUNK_BLOCKS;
        chunk_start * shape.tokens.next_multiple_of(Self::TILE_TOKENS)
            + within_chunk * Self::TILE_TOKENS
            + token % Self::TILE_TOKENS
    }
}

/// Asks for so many blocks from `first` to be brought to the second-level cache.
fn prefetch(first: *const WeightBlock, blocks: usize) {
    for offset in (0..blocks * size_of::<WeightBlock>()).step_by(CACHE_LINE) {
        // SAFETY: every x86-64 processor has the instruction, and it cannot fault at any address.
        unsafe { _mm_prefetch::<_MM_HINT_T1>(first.wrapping_byte_add(offset).cast()) };
    }
}

#[cfg(test)]
mod tests {
    use std::array::from_fn;

    use super::super::avx2::Avx2;
    use super::super::vnni::Vnni;
    use super::*;

    fn noise(seed: usize) -> f32 {
        (seed as f32 * 12.9898).sin()
    }

    /// Scales of 1, 2 and 4; the first block holds the extreme value throughout.
    fn weight(index: usize) -> WeightBlock {
        let value = |column| (noise(index * BLOCK + column) * 127.0) as i8;
        WeightBlock {
            scale_f16: 0x3C00 + 0x400 * (index % 3) as u16,
            values: if index == 0 { [-128; BLOCK] } else { from_fn(value) },
        }
    }

    /// Blocks have scales of their own, and values that `levels` steps a side can hold exactly.
    fn input(token: usize, block: usize, levels: f32) -> [f32; BLOCK] {
        let seed = 7 + (token * 64 + block) * BLOCK;
        let value = |column| match column == block % BLOCK {
            true => 1.0,
            false => (noise(seed + column) * levels).round() / levels,
        };
        match block {
            0 => [-1.0; BLOCK],
            1 => [0.0; BLOCK],
            _ => from_fn(|column| value(column) * noise(seed)),
        }
    }

    fn assert_equals_the_plain_product<K: Kernel>(levels: f32) {
        assert!(K::is_available());
        let token_counts = |blocks| (1..=2 * K::TILE_TOKENS + 1).map(move |it| (blocks, it));
        for (blocks, tokens) in [1, 3, 16, 17, 40].into_iter().flat_map(token_counts) {
            let shape = Shape { rows: K::PANEL_ROWS, blocks, tokens };
            let panel: Vec<_> = (0..shape.rows * blocks).map(weight).collect();
            let mut activations = vec![K::Activation::default(); K::activation_blocks(shape)];
            let mut sums = vec![K::Sums::default(); tokens];
            // SAFETY: the processor's features were checked above.
            unsafe {
                for (token, block) in (0..tokens).flat_map(|t| (0..blocks).map(move |b| (t, b))) {
                    activations[K::activation_index(shape, token, block)] =
                        K::quantise(&input(token, block, levels));
                }
                // Twice, since the sums of one panel must not reach the next.
                K::multiply_panel(shape, &panel, &activations, &mut sums);
                K::multiply_panel(shape, &panel, &activations, &mut sums);
            }
            for (token, row) in (0..tokens).flat_map(|t| (0..shape.rows).map(move |r| (t, r))) {
                let term = |block: usize| -> f64 {
                    let index = row * blocks + block;
                    let products = panel[index].values.into_iter().zip(input(token, block, levels));
                    products.map(|(w, a)| f64::from(w) * f64::from(a)).sum::<f64>()
                        * f64::from(1 << (index % 3))
                };
                let found = f64::from(sums[token].as_ref()[row]);
                let exact: f64 = (0..blocks).map(term).sum();
                assert!(
                    (found - exact).abs() < 0.05,
                    "{shape:?}, token {token}, row {row}: {found} for {exact}"
                );
            }
        }
    }

    #[test]
    fn every_kernel_that_can_run_here_equals_the_plain_product() {
        assert_equals_the_plain_product::<Avx2>(i16::MAX.into());
        if Vnni::is_available() {
            assert_equals_the_plain_product::<Vnni>(i8::MAX.into());
        }
    }
}
