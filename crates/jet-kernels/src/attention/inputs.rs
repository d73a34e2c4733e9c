//! What attention reads.

use crate::simd::{CACHE_LINE, MOST_LANES, Simd};

/// The values in a Q8_0 block, and the 16-bit units that they take with their scale.
const Q8_BLOCK: usize = 32;
const Q8_UNITS: usize = 17;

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
    fn start(&self, position: usize, head: usize) -> usize {
        position * self.position_stride + head * self.head_stride
    }

    #[inline(always)]
    pub(super) fn row(&self, position: usize, head: usize) -> &'a [T] {
        &self.values[self.start(position, head)..][..self.width]
    }
}

/// Keys or values, as units of 16 bits.
#[derive(Debug, Clone, Copy)]
pub struct Cache<'a> {
    pub units: Rows<'a, u16>,
    /// Whether the units are Q8_0 blocks. Otherwise each is a 16-bit float.
    pub is_q8_0: bool,
}

impl Cache<'_> {
    /// Whether rows of so many numbers divide into the kernels' groups.
    pub fn takes_width(width: usize) -> bool {
        width > 0 && width.is_multiple_of(8)
    }

    /// The numbers in a row.
    pub(super) fn width(&self) -> usize {
        if self.is_q8_0 { self.units.width / Q8_UNITS * Q8_BLOCK } else { self.units.width }
    }

    #[inline(always)]
    pub(super) fn fetch<S: Simd>(&self, simd: S, cell: usize, head: usize) {
        let first = self.units.values.as_ptr().wrapping_add(self.units.start(cell, head));
        for line in 0..(2 * self.units.width).div_ceil(CACHE_LINE) {
            simd.fetch_near(first.cast::<u8>().wrapping_add(line * CACHE_LINE));
        }
    }

    /// Sets `floats` to a row.
    #[inline(always)]
    pub(super) fn widen<S: Simd>(&self, simd: S, cell: usize, head: usize, floats: &mut [f32]) {
        let row = self.units.row(cell, head);
        if self.is_q8_0 {
            let blocks = row.as_chunks::<Q8_UNITS>().0;
            for (floats, [scale, pairs @ ..]) in
                floats.as_chunks_mut::<Q8_BLOCK>().0.iter_mut().zip(blocks)
            {
                let mut scales = [0f32];
                simd.store(simd.halves(&[*scale; MOST_LANES]), &mut scales);
                let bytes = crate::scratch::bytes_of(std::hint::black_box(pairs));
                for (float, byte) in floats.iter_mut().zip(bytes) {
                    *float = f32::from(byte.cast_signed()) * scales[0];
                }
            }
            return;
        }
        for (index, floats) in floats.chunks_mut(S::LANES).enumerate() {
            let rest = &row[index * S::LANES..];
            let mut halves = [0; MOST_LANES];
            match rest.get(..S::LANES) {
                Some(whole) => halves[..S::LANES].copy_from_slice(whole),
                None => halves[..8].copy_from_slice(&rest[..8]),
            }
            simd.store(simd.halves(&halves), floats);
        }
    }
}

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
            && queries.heads > 0
            && queries.heads.is_multiple_of(keys.heads)
            && mask.is_none_or(|mask| {
                mask.width >= keys.positions
                    && mask.positions >= queries.positions
                    && mask.heads == 1
            })
    }
}
