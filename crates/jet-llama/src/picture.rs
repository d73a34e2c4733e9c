//! An image laid out for one model, which keeps its embeddings once they are computed.

use std::any::Any;
use std::sync::{Arc, OnceLock};

use jet_core::Error;
use jet_core::plan::{self, ImagePart, Symbol};
use jet_core::prompt::Vocabulary;

use crate::ffi::context::{Context, require};
use crate::ffi::projector::{Chunk, Projector, Tile};

/// An image as a stretch of prompt.
pub struct Picture {
    hash: [u8; 16],
    symbols: Vec<Symbol>,
    tiles: Vec<(Tile, OnceLock<Vec<f32>>)>,
    projector: Arc<Projector>,
}

impl Picture {
    /// Lays out RGB pixels. `hash` must differ between images that differ.
    pub fn new(
        projector: &Arc<Projector>,
        hash: [u8; 16],
        (width, height): (u32, u32),
        rgb: &[u8],
    ) -> Result<Self, Error> {
        let mut chunks = projector.split(width, height, rgb)?;
        drop_needless_tiles(projector, u64::from(width) * u64::from(height), &mut chunks);
        let (mut symbols, mut tiles) = (Vec::new(), Vec::new());
        for chunk in chunks {
            match chunk {
                Chunk::Text(tokens) => symbols.extend(tokens.into_iter().map(Symbol::Token)),
                Chunk::Tile(tile) => {
                    symbols.push(Symbol::Image(ImagePart {
                        image: hash,
                        part: tiles.len() as u32,
                        cells: tile.cells as u32,
                        positions: tile.positions as u32,
                    }));
                    tiles.push((tile, OnceLock::new()));
                }
            }
        }
        Ok(Self { hash, symbols, tiles, projector: projector.clone() })
    }

    pub fn hash(&self) -> [u8; 16] {
        self.hash
    }

    /// How many embeddings it has.
    pub fn image_tokens(&self) -> usize {
        self.tiles.iter().map(|(tile, _)| tile.cells).sum()
    }
}

/// Evaluates a part of one of the pictures. Returns whether this was that picture's first time
/// through the vision encoder.
pub(crate) fn decode(
    context: &mut Context,
    pictures: &[Arc<dyn plan::Picture>],
    part: ImagePart,
    sequence: i32,
    position: usize,
) -> Result<bool, Error> {
    let mut ours = pictures.iter().filter_map(|it| (&**it as &dyn Any).downcast_ref::<Picture>());
    let Some(Picture { tiles, projector, .. }) = ours.find(|it| it.hash == part.image) else {
        return require(false, "images").map(|()| false);
    };
    let is_new = tiles.iter().all(|(_, embeddings)| embeddings.get().is_none());
    let (tile, embeddings) = &tiles[part.part as usize];
    let embeddings = match embeddings.get() {
        Some(embeddings) => embeddings,
        None => {
            let encoded = projector.encode(tile)?;
            embeddings.get_or_init(|| encoded)
        }
    };
    projector.decode(context, tile, embeddings, sequence, position).map(|()| is_new)
}

impl plan::Picture for Picture {
    fn symbols(&self) -> &[Symbol] {
        &self.symbols
    }
}

/// mtmd enlarges even a small image to a grid of tiles for SmolVLM, and adds an overview. Tiles
/// then cost seconds each and show nothing new, so only the overview is kept, after its two marker
/// tokens: the model's own form for an image of one tile.
fn drop_needless_tiles(projector: &Projector, pixels: u64, chunks: &mut Vec<Chunk>) {
    let [grid @ .., Chunk::Text(between), Chunk::Tile(_), _] = chunks.as_mut_slice() else {
        return;
    };
    let tiles = grid.iter().filter(|chunk| matches!(chunk, Chunk::Tile(_))).count();
    if (tiles == 1 || pixels / 2 <= projector.tile_pixels)
        && let &[.., opening, marker] = between.as_slice()
        && projector.model().piece(marker) == b"<global-img>"
    {
        *between = vec![opening, marker];
        chunks.drain(..chunks.len() - 3);
    }
}
