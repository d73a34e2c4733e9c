//! The layout of tensors that have heads.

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
    pub(crate) fn start(&self, position: usize, head: usize) -> usize {
        position * self.position_stride + head * self.head_stride
    }

    #[inline(always)]
    pub(crate) fn row(&self, position: usize, head: usize) -> &'a [T] {
        &self.values[self.start(position, head)..][..self.width]
    }
}
