//! The cells that a tile of lanes can see.

use super::cache::Cell;
use super::inputs::AttentionInputs;
use crate::simd::{MOST_LANES, Simd};

/// Minus infinity in 16 bits.
const HIDDEN: u16 = 0xFC00;

/// The place in `biases` of the bias that changes no score.
const NO_BIAS: u32 = 0;
const HIDES_ALL: u32 = 1;

pub(super) struct Visible<S: Simd, const VECTORS: usize> {
    pub cells: Vec<Cell>,
    /// What is added to each lane's score, in powers of two.
    pub biases: Vec<[S::F; VECTORS]>,
}

impl<S: Simd, const VECTORS: usize> Visible<S, VECTORS> {
    /// The cells that any of `lanes` sees, in whole groups. Each lane is a token and a head.
    #[inline(always)]
    pub fn to(simd: S, lanes: &[(usize, usize)], inputs: &AttentionInputs, group: usize) -> Self {
        let biases = vec![[simd.splat(0.0); VECTORS], [simd.splat(f32::NEG_INFINITY); VECTORS]];
        let mut visible = Self { cells: Vec::with_capacity(inputs.order.len() + group), biases };
        match inputs.mask {
            None => visible
                .cells
                .extend(inputs.order.iter().map(|&index| Cell { index, bias: NO_BIAS })),
            Some(mask) => {
                let rows: Vec<_> = lanes.iter().map(|&(token, _)| mask.row(token, 0)).collect();
                visible.add_under(simd, &rows, inputs.order);
            }
        }
        // The padding repeats a cell in use, since an unused one may hold NaN.
        if let Some(&first) = visible.cells.first() {
            let length = visible.cells.len().next_multiple_of(group);
            visible.cells.resize(length, Cell { bias: HIDES_ALL, ..first });
        }
        visible
    }

    /// `rows` has the mask's row for each lane.
    #[inline(always)]
    fn add_under(&mut self, simd: S, rows: &[&[u16]], order: &[u32]) {
        let (mut seen, mut biased) = (vec![0; order.len()], vec![0; order.len()]);
        for same in rows.chunk_by(|a, b| std::ptr::eq(*a, *b)) {
            for ((seen, biased), bias) in seen.iter_mut().zip(&mut biased).zip(same[0]) {
                *seen |= bias ^ HIDDEN;
                *biased |= bias;
            }
        }
        for &index in order {
            let cell = index as usize;
            if seen[cell] == 0 {
                continue;
            }
            if biased[cell] == 0 {
                self.cells.push(Cell { index, bias: NO_BIAS });
                continue;
            }
            let mut bias = [simd.splat(0.0); VECTORS];
            for (bias, rows) in bias.iter_mut().zip(rows.chunks(S::LANES)) {
                let mut halves = [HIDDEN; MOST_LANES];
                for (half, row) in halves.iter_mut().zip(rows) {
                    *half = row[cell];
                }
                *bias = simd.mul(simd.halves(&halves), simd.splat(std::f32::consts::LOG2_E));
            }
            self.cells.push(Cell { index, bias: self.biases.len() as u32 });
            self.biases.push(bias);
        }
    }
}
