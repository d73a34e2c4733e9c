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
    /// What the same instructions [packed](crate::Instructions::pack) of them, which is then read
    /// in their place.
    pub packed: Option<&'a [u8]>,
}

impl Weights<'_> {
    pub(super) fn row_bytes(&self) -> usize {
        self.format.bytes(self.columns)
    }

    pub(super) fn matrices(&self) -> usize {
        self.bytes.len() / self.row_bytes() / self.rows
    }
}

/// The rows that the weights multiply.
pub struct Input<'a> {
    pub rows: usize,
    /// Writes a row's values, and is called once for each row. None takes the rows as the last
    /// product with these activations quantised them.
    pub fill: Option<Fill<'a>>,
}

pub type Fill<'a> = Box<dyn Fn(usize, &mut [f32]) + Sync + 'a>;

/// What one row of the output is the product of.
#[derive(Debug, Clone, Copy)]
pub struct Route {
    pub matrix: usize,
    pub input: usize,
}
