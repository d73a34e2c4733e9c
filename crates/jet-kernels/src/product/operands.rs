//! What a product reads.

use super::format::Format;

/// One matrix, or one for each expert, row after row.
#[derive(Debug, Clone, Copy)]
pub struct Weights<'a> {
    pub format: Format,
    pub bytes: &'a [u8],
    /// The rows of each matrix.
    pub rows: usize,
    pub columns: usize,
}

impl Weights<'_> {
    pub(super) fn row_bytes(&self) -> usize {
        self.format.bytes(self.columns)
    }
}

/// The rows that the weights multiply.
pub struct Input<'a> {
    pub rows: usize,
    /// Writes a row's values, and is called once for each row. None takes the rows as the last
    /// product with these activations rounded them.
    pub fill: Option<Fill<'a>>,
}

pub type Fill<'a> = Box<dyn Fn(usize, &mut [f32]) + Sync + 'a>;

/// What one row of the output is the product of.
#[derive(Debug, Clone, Copy)]
pub struct Route {
    pub matrix: usize,
    pub input: usize,
}
