//! Weights with one row in each lane, made a chunk at a time or once for a whole matrix.

use bytemuck::{cast_slice, cast_slice_mut};

use super::block::{CHUNK, STRIPS};
use super::format::BLOCK;
use super::operands::Weights;
use crate::instructions::{Instructions, with_simd};
use crate::pool::Pool;
use crate::shared_slice::SharedSlice;
use crate::simd::{Simd, to_lanes};

impl Instructions {
    /// The bytes that [`pack`](Self::pack) fills. They are the weights' own and a little padding.
    pub fn packed_size(self, weights: Weights) -> usize {
        with_simd!(self, simd => Panels { simd, weights }.packed_size())
    }

    /// Transposes the weights ahead of time, which a product would otherwise do on every call.
    ///
    /// # Panics
    /// If `packed` has another [size](Self::packed_size), or does not start at a multiple of 64.
    pub fn pack(self, weights: Weights, packed: &mut [u8], pool: &mut Pool) {
        with_simd!(self, simd => Panels { simd, weights }.pack(packed, pool));
    }
}

/// The panels of all matrices, counted through. Packed, they lie by panel, chunk and strip.
#[derive(Clone, Copy)]
pub(super) struct Panels<'a, S> {
    pub simd: S,
    pub weights: Weights<'a>,
}

impl<'a, S: Simd> Panels<'a, S> {
    pub const ROWS: usize = STRIPS * S::LANES;

    pub fn per_matrix(&self) -> usize {
        self.weights.rows.div_ceil(Self::ROWS)
    }

    /// The words of one row before this column.
    fn words_before(&self, column: usize) -> usize {
        self.weights
            .format
            .bytes(column.min(self.weights.columns.next_multiple_of(BLOCK)))
            .div_ceil(4)
    }

    fn panel_words(&self) -> usize {
        STRIPS * self.words_before(usize::MAX)
    }

    pub fn strip_words(&self, chunk: usize) -> usize {
        self.words_before((chunk + 1) * CHUNK) - self.words_before(chunk * CHUNK)
    }

    /// Where a strip starts among the packed words.
    fn place(&self, panel: usize, chunk: usize, side: usize) -> usize {
        panel * self.panel_words()
            + STRIPS * self.words_before(chunk * CHUNK)
            + side * self.strip_words(chunk)
    }

    fn packed_size(&self) -> usize {
        self.weights.matrices() * self.per_matrix() * self.panel_words() * size_of::<S::I>()
    }

    /// The row at which a panel starts within its matrix, and the bytes from there on.
    fn unpacked(&self, panel: usize) -> (usize, &'a [u8]) {
        let (matrix, first) = (panel / self.per_matrix(), panel % self.per_matrix() * Self::ROWS);
        let start = (matrix * self.weights.rows + first) * self.weights.row_bytes();
        (first, self.weights.bytes.get(start..).unwrap_or_default())
    }

    /// Where a product starts to read a panel, which need not exist.
    pub fn address(&self, panel: usize) -> *const u8 {
        match self.weights.packed {
            Some(packed) => {
                packed.as_ptr().wrapping_add(self.place(panel, 0, 0) * size_of::<S::I>())
            }
            None => self.unpacked(panel).1.as_ptr(),
        }
    }

    /// A strip's words: those that were packed before, or else new ones in `buffer`.
    pub fn strip<'b>(
        &self,
        panel: usize,
        chunk: usize,
        side: usize,
        buffer: &'b mut [S::I],
    ) -> &'b [S::I]
    where
        'a: 'b,
    {
        match self.weights.packed {
            Some(packed) => &cast_slice(packed)[self.place(panel, chunk, side)..][..buffer.len()],
            None => {
                self.transpose(panel, chunk, side, buffer);
                buffer
            }
        }
    }

    fn transpose(&self, panel: usize, chunk: usize, side: usize, words: &mut [S::I]) {
        let (simd, row_bytes) = (self.simd, self.weights.row_bytes());
        let ((first, bytes), start) = (self.unpacked(panel), 4 * self.words_before(chunk * CHUNK));
        let rows = self.weights.rows - first;
        // Whole blocks never reach past a row's end, so a vector may run on into the next row.
        let ends_in_padding = !self.weights.columns.is_multiple_of(BLOCK);
        let row = |lane: usize| match side * S::LANES + lane {
            row if row >= rows => &[][..],
            row if ends_in_padding => &bytes[row * row_bytes..][start..row_bytes],
            row => &bytes[row * row_bytes + start..],
        };
        simd.run(
            #[inline(always)]
            || to_lanes(simd, row, words),
        );
    }

    fn pack(&self, packed: &mut [u8], pool: &mut Pool) {
        assert_eq!(packed.len(), self.packed_size());
        let words = SharedSlice::new(cast_slice_mut(packed));
        pool.share(self.weights.matrices() * self.per_matrix(), &|panels, _| {
            for panel in panels {
                for chunk in 0..self.weights.columns.div_ceil(CHUNK) {
                    for side in 0..STRIPS {
                        let start = self.place(panel, chunk, side);
                        // SAFETY: each strip has its own place, and this thread has the panel.
                        let strip = unsafe { words.part(start, self.strip_words(chunk)) };
                        self.transpose(panel, chunk, side, strip);
                    }
                }
            }
        });
    }
}
