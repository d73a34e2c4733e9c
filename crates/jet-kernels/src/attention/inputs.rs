//! What attention reads.

use super::cache::Cache;
use crate::rows::Rows;

#[derive(Debug, Clone, Copy)]
pub struct AttentionInputs<'a> {
    pub queries: Rows<'a, f32>,
    /// Each head serves an equal run of the queries' heads.
    pub keys: Cache<'a>,
    pub values: Cache<'a>,
    /// For each token, a row of 16-bit floats that are added to its score for each cell, under one
    /// head that stands for all. Minus infinity hides a cell. A cell that no token sees may hold
    /// anything.
    pub mask: Option<Rows<'a, u16>>,
    /// What multiplies the product of a query and a key.
    pub scale: f32,
    /// For each head of the queries, the score of a cell that every token sees and that has no value.
    pub sinks: Option<&'a [f32]>,
    /// Every cell once, in the order in which their values are added up.
    pub order: &'a [u32],
    /// Whether each token's output is wanted. None wants all.
    pub wanted: Option<&'a [bool]>,
}

impl AttentionInputs<'_> {
    /// Whether the kernels take the widths, and all sizes fit each other.
    pub(super) fn agree(&self) -> bool {
        let Self { queries, mask, .. } = self;
        let (keys, values) = (self.keys.units, self.values.units);
        queries.width == self.keys.width()
            && [self.keys, self.values].iter().all(|cache| Cache::takes_width(cache.width()))
            && (keys.positions, keys.heads) == (values.positions, values.heads)
            && self.order.len() == keys.positions
            && self.wanted.is_none_or(|wanted| wanted.len() == queries.positions)
            && self.sinks.is_none_or(|sinks| sinks.len() == queries.heads)
            && queries.heads > 0
            && queries.heads.is_multiple_of(keys.heads)
            && mask.is_none_or(|mask| {
                mask.width >= keys.positions
                    && mask.positions >= queries.positions
                    && mask.heads == 1
            })
    }
}
