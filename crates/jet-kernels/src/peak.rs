//! The most that a core can multiply, which products are measured against.

use std::hint::black_box;

use crate::instructions::{Instructions, with_simd};
use crate::simd::Simd;

/// More sums than any core needs to hide the instruction's delay, and few enough for the registers.
const SUMS: usize = 12;

impl Instructions {
    /// Multiplies and adds bytes that never leave the registers, and says how many pairs those
    /// were.
    pub fn multiply_in_registers(self, rounds: usize) -> usize {
        with_simd!(self, simd => multiply(simd, rounds))
    }
}

fn multiply<S: Simd>(simd: S, rounds: usize) -> usize {
    simd.run(
        #[inline(always)]
        || {
            let (mut sums, bytes) = black_box(([simd.word(1); SUMS], simd.word(3)));
            for _ in 0..rounds {
                if S::HAS_MATRIX_PRODUCTS {
                    for two in sums.as_chunks_mut().0 {
                        *two = simd.dot_matrices(*two, *two, [[3; 2]; 2]);
                    }
                    continue;
                }
                for sum in &mut sums {
                    // The sum is a factor too, or the compiler would multiply only once.
                    *sum = simd.dot_bytes(*sum, *sum, bytes);
                }
            }
            black_box(sums);
        },
    );
    rounds * SUMS * size_of::<S::I>() * if S::HAS_MATRIX_PRODUCTS { 2 } else { 1 }
}
