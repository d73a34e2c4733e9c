//! The formats of weights, and the sizes of a product.

/// The columns that share a scale.
pub(super) const BLOCK: usize = 32;

/// So many columns of one row of Q8_0 weights, laid out as in a GGUF file.
#[derive(Debug, Clone, Copy)]
#[repr(C)]
pub struct Q8Block {
    /// The bits of the 16-bit float that multiplies each value.
    pub scale_f16: u16,
    pub values: [i8; BLOCK],
}

impl Q8Block {
    pub const COLUMNS: usize = BLOCK;
}

/// A matrix of weights, row after row.
#[derive(Debug, Clone, Copy)]
pub enum Weights<'a> {
    Q8_0(&'a [Q8Block]),
}

/// The weights are `rows × columns`, the input `tokens × columns` and the output `tokens × rows`.
#[derive(Debug, Clone, Copy)]
pub struct Shape {
    pub rows: usize,
    pub columns: usize,
    pub tokens: usize,
}

impl Shape {
    /// Blocks in a row.
    #[inline]
    pub(super) fn blocks(self) -> usize {
        self.columns / BLOCK
    }
}
