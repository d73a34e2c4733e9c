//! What prompts are made of: tokens and images.

use std::any::Any;
use std::fmt;

/// An id in the model's vocabulary.
pub type Token = i32;

/// Image embeddings that are evaluated as one piece: an image, or one tile of it.
#[derive(Debug, Clone, Copy, PartialEq, Eq, Hash)]
pub struct ImagePart {
    /// A hash of the image's bytes.
    pub image: [u8; 16],
    /// Which of the image's parts this is.
    pub part: u32,
    /// The cache cells that it fills.
    pub cells: u32,
    /// The positions that it advances; fewer than its cells under M-RoPE.
    pub positions: u32,
}

/// One element of a prompt.
#[derive(Debug, Clone, Copy, PartialEq, Eq, Hash)]
pub enum Symbol {
    Token(Token),
    Image(ImagePart),
}

impl Symbol {
    /// The cache cells that it fills, which is also its count in `usage`.
    pub fn cells(self) -> usize {
        match self {
            Self::Token(_) => 1,
            Self::Image(part) => part.cells as usize,
        }
    }

    pub(super) fn positions(self) -> usize {
        match self {
            Self::Token(_) => 1,
            Self::Image(part) => part.positions as usize,
        }
    }
}

/// An image laid out for one model. Only the runtime that made it can evaluate its parts.
pub trait Picture: Any + Send + Sync {
    /// Its embeddings, with the tokens that the model expects around them.
    fn symbols(&self) -> &[Symbol];
}

impl fmt::Debug for dyn Picture {
    fn fmt(&self, formatter: &mut fmt::Formatter<'_>) -> fmt::Result {
        self.symbols().fmt(formatter)
    }
}

impl PartialEq for dyn Picture {
    fn eq(&self, other: &Self) -> bool {
        self.symbols() == other.symbols()
    }
}
