//! What attention reads.

/// A row for each position and head, within one slice. A position is a token or a cell of a cache.
#[derive(Debug, Clone, Copy)]
pub struct Rows<'a, T> {
    pub values: &'a [T],
    pub width: usize,
    pub positions: usize,
    pub heads: usize,
    /// How many values lie from the start of a row to that of the next position's.
    pub position_stride: usize,
    /// The same for the next head's.
    pub head_stride: usize,
}

impl<'a, T> Rows<'a, T> {
    #[inline(always)]
    pub(super) fn row(&self, position: usize, head: usize) -> &'a [T] {
        &self.values[position * self.position_stride + head * self.head_stride..][..self.width]
    }
}

/// Each `u16` is the bits of a 16-bit float.
#[derive(Debug, Clone, Copy)]
pub struct AttentionInputs<'a> {
    pub queries: Rows<'a, f32>,
    /// Each head serves an equal run of the queries' heads.
    pub keys: Rows<'a, u16>,
    pub values: Rows<'a, u16>,
    /// For each token, a row of what is added to its score for each cell, under one head that
    /// stands for all. Minus infinity hides a cell. A cell that no token sees may hold anything.
    pub mask: Option<Rows<'a, u16>>,
    /// What multiplies the product of a query and a key.
    pub scale: f32,
}

impl AttentionInputs<'_> {
    /// Whether the sizes of the queries, keys, values and mask fit each other.
    pub(super) fn agree(&self) -> bool {
        let Self { queries, keys, values, mask, .. } = self;
        queries.width == keys.width
            && (keys.positions, keys.heads) == (values.positions, values.heads)
            && queries.heads > 0
            && queries.heads.is_multiple_of(keys.heads)
            && mask.is_none_or(|mask| {
                mask.width >= keys.positions
                    && mask.positions >= queries.positions
                    && mask.heads == 1
            })
    }
}
