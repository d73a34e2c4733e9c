//! What the kernels share: the activations' order and the walk over a panel.

use super::operands::{BLOCK, Q8Block, Shape};

/// So many blocks of a rearranged panel fill about half of a 32 KiB first-level cache.
const CHUNK_BLOCKS: usize = 16;

/// A product that works through a panel of weight rows, a tile of tokens at a time. It is
/// implemented on proofs of the processor's instructions, which is why its methods are safe.
pub(super) trait Kernel: Copy + Send + Sync + 'static {
    /// One token's block of columns, quantised.
    type Activation: Copy + Default + Send + Sync;
    /// One block of each of a panel's rows, in the order that the kernel reads.
    type Rearranged: Copy;
    /// One token's products with a panel: `PANEL_ROWS` floats.
    type Sums: Copy + Default + AsRef<[f32]>;
    const NAME: &'static str;
    const ACTIVATION_BITS: u32;
    const PANEL_ROWS: usize;
    const TILE_TOKENS: usize;
    const BLANK: Self::Rearranged;

    fn quantise(self, values: &[f32; BLOCK]) -> Self::Activation;

    /// Fills `chunk` from the first blocks of a panel's rows, which start `stride` blocks apart.
    fn rearrange(self, weights: &[Q8Block], stride: usize, chunk: &mut [Self::Rearranged]);

    /// Adds a chunk's products to the `sums` of at most `TILE_TOKENS` tokens.
    fn add_tile(
        self,
        chunk: &[Self::Rearranged],
        tile: &[Self::Activation],
        sums: &mut [Self::Sums],
    );

    /// Asks for so many blocks from `first`, which may be any address, to be brought nearer.
    fn prefetch(first: *const Q8Block, blocks: usize);

    /// Sets each token's `sums` to its products with a panel's rows.
    fn multiply_panel(
        self,
        shape: Shape,
        panel: &[Q8Block],
        activations: &[Self::Activation],
        sums: &mut [Self::Sums],
    ) {
        sums.fill(Self::Sums::default());
        let mut chunk = [Self::BLANK; CHUNK_BLOCKS];
        // A panel's rows are more streams than the processor foresees, and a pass of few tokens would
        // mostly wait for memory. So the next panel is fetched in order, a share before each tile.
        let mut ahead = panel.as_ptr_range().end;
        let tile_count = shape.tokens.div_ceil(Self::TILE_TOKENS);
        for start in (0..shape.blocks()).step_by(CHUNK_BLOCKS) {
            let chunk = &mut chunk[..CHUNK_BLOCKS.min(shape.blocks() - start)];
            self.rearrange(&panel[start..], shape.blocks(), chunk);
            let first = Self::activation_index(shape, 0, start);
            let tiles = activations[first..].chunks(chunk.len() * Self::TILE_TOKENS);
            let share = (chunk.len() * Self::PANEL_ROWS).div_ceil(tile_count);
            for (tile, sums) in tiles.zip(sums.chunks_mut(Self::TILE_TOKENS)) {
                Self::prefetch(ahead, share);
                ahead = ahead.wrapping_add(share);
                self.add_tile(chunk, tile, sums);
            }
        }
    }

    fn activation_blocks(shape: Shape) -> usize {
        shape.blocks() * shape.tokens.next_multiple_of(Self::TILE_TOKENS)
    }

    /// Activations lie in the order in which they are read: by chunk, tile, block and token.
    fn activation_index(shape: Shape, token: usize, block: usize) -> usize {
        let chunk_start = block - block % CHUNK_BLOCKS;
        let chunk_blocks = CHUNK_BLOCKS.min(shape.blocks() - chunk_start);
        let within_chunk = token / Self::TILE_TOKENS * chunk_blocks + block % CHUNK_BLOCKS;
        chunk_start * shape.tokens.next_multiple_of(Self::TILE_TOKENS)
            + within_chunk * Self::TILE_TOKENS
            + token % Self::TILE_TOKENS
    }
}
