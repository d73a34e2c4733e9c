//! Keys and values as a cache stores them, and as floats.

use bytemuck::must_cast_slice;

use crate::rows::Rows;
use crate::simd::{CACHE_LINE, MOST_LANES, Simd};

/// The values in a Q8_0 block, and the 16-bit units that they take with their scale.
const Q8_BLOCK: usize = 32;
const Q8_UNITS: usize = 17;

#[derive(Clone, Copy)]
pub(super) struct Cell {
    pub index: u32,
    /// Its place among a tile's biases.
    pub bias: u32,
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

    /// Converts the rows of `cells` to `floats`, and prefetches those of the `later` cells.
    #[inline(always)]
    pub(super) fn widen<S: Simd>(
        self,
        simd: S,
        head: usize,
        [cells, later]: [&[Cell]; 2],
        floats: &mut [f32],
    ) {
        let Rows { width: units, position_stride, .. } = self.units;
        let all = &self.units.values[self.units.start(0, head)..];
        for cell in later {
            let row = all.as_ptr().wrapping_add(cell.index as usize * position_stride).cast::<u8>();
            simd.prefetch_l1(row);
            simd.prefetch_l1(row.wrapping_add(CACHE_LINE));
        }
        let rows = cells.iter().map(|cell| &all[cell.index as usize * position_stride..][..units]);
        let rows = rows.zip(floats.chunks_exact_mut(self.width()));
        // A usual row is too short to pay for a loop of its own.
        match (self.is_q8_0, units) {
            (true, _) => {
                for (row, floats) in rows {
                    widen_q8_0(simd, row, floats);
                }
            }
            (_, 64) => {
                for (row, floats) in rows {
                    widen_halves(simd, &row[..64], &mut floats[..64]);
                }
            }
            _ => {
                for (row, floats) in rows {
                    widen_halves(simd, row, floats);
                }
            }
        }
    }
}

#[inline(always)]
fn widen_halves<S: Simd>(simd: S, row: &[u16], floats: &mut [f32]) {
    let mut halves = [0; MOST_LANES];
    let (mut from, mut to) = (row.chunks_exact(S::LANES), floats.chunks_exact_mut(S::LANES));
    for (from, to) in from.by_ref().zip(&mut to) {
        halves[..S::LANES].copy_from_slice(from);
        simd.store(simd.halves(&halves), to);
    }
    if let Some(rest) = from.remainder().first_chunk::<8>() {
        halves[..8].copy_from_slice(rest);
        simd.store(simd.halves(&halves), &mut to.into_remainder()[..8]);
    }
}

#[inline(always)]
fn widen_q8_0<S: Simd>(simd: S, row: &[u16], floats: &mut [f32]) {
    let blocks = row.as_chunks::<Q8_UNITS>().0;
    for (floats, [scale, pairs @ ..]) in floats.as_chunks_mut::<Q8_BLOCK>().0.iter_mut().zip(blocks)
    {
        let scale = simd.halves(&[*scale; MOST_LANES]);
        for first in (0..Q8_BLOCK).step_by(S::LANES) {
            let mut bytes = [0; MOST_LANES];
            bytes[..S::LANES]
                .copy_from_slice(&must_cast_slice::<_, u8>(pairs)[first..][..S::LANES]);
            let values = simd.mul(simd.to_floats(simd.signed_bytes(&bytes)), scale);
            simd.store(values, &mut floats[first..][..S::LANES]);
        }
    }
}
