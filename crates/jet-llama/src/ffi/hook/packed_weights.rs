//! Replaces memory-mapped weights with copies in the layout that the kernels read.
//!
//! Transposing a matrix within a product costs as much as a few tokens, and packing it for good as
//! much as tens of those. So a model starts from its mapped file. Only in a longer run are its
//! matrices packed, a few with each pass, and their mapped pages released. That speeds up passes of
//! few tokens, such as thinking's, and changes no answer.

use std::collections::HashMap;
use std::sync::{Arc, Mutex, PoisonError};

use jet_kernels::{Instructions, Pool};
use memmap2::MmapMut;

use super::memory;
use super::product::Product;

const PASSES_BEFORE_PACKING: usize = 8;
const PASSES_OF_PACKING: usize = 32;
/// Unlike mapped weights, packed ones are not shared with other processes and cannot be read back
/// from disk. So they are made only while this much is free beside twice the model.
const SPARE_BYTES: u64 = 2 << 30;

pub(super) struct PackedWeights {
    model_bytes: u64,
    /// By the address of the mapped weights.
    matrices: Mutex<HashMap<usize, Matrix>>,
}

enum Matrix {
    Mapped {
        passes_left: usize,
    },
    Packed(Arc<MmapMut>),
    /// There was no room.
    Refused,
}

impl PackedWeights {
    pub fn new(model_bytes: u64) -> Self {
        Self { model_bytes, matrices: Mutex::default() }
    }

    /// Counts a pass through the product's weights, and gives them packed if they are by now.
    pub fn get(
        &self,
        product: &Product,
        instructions: Instructions,
        pool: &mut Pool,
    ) -> Option<Arc<MmapMut>> {
        let weights = product.weights;
        // Embeddings that also give the output are still read from the file, token by token.
        if weights.owner() != weights
            || !weights.is_mapped()
            || weights.is_named(c"token_embd.weight")
        {
            return None;
        }
        let mut matrices = self.matrices.lock().unwrap_or_else(PoisonError::into_inner);
        let passes_left = PASSES_BEFORE_PACKING + matrices.len() % PASSES_OF_PACKING;
        let matrix =
            matrices.entry(weights.data().addr()).or_insert(Matrix::Mapped { passes_left });
        match matrix {
            Matrix::Mapped { passes_left: 0 } => {
                *matrix =
                    self.pack(product, instructions, pool).map_or(Matrix::Refused, Matrix::Packed);
            }
            Matrix::Mapped { passes_left } => *passes_left -= 1,
            Matrix::Packed(_) | Matrix::Refused => {}
        }
        if let Matrix::Packed(packed) = matrix { Some(packed.clone()) } else { None }
    }

    fn pack(
        &self,
        product: &Product,
        instructions: Instructions,
        pool: &mut Pool,
    ) -> Option<Arc<MmapMut>> {
        if memory::free_bytes()? < 2 * self.model_bytes + SPARE_BYTES {
            return None;
        }
        // SAFETY: mapped weights never change.
        let weights = unsafe { product.weights() };
        let mut packed = memory::allocate(instructions.packed_size(weights))?;
        instructions.pack(weights, &mut packed, pool);
        // SAFETY: llama.cpp maps its file read-only.
        unsafe { memory::release(weights.bytes) };
        Some(Arc::new(packed))
    }
}

/// Logged when the model is freed.
impl Drop for PackedWeights {
    fn drop(&mut self) {
        let matrices = self.matrices.get_mut().unwrap_or_else(PoisonError::into_inner);
        let packed = matrices.values().filter(|it| matches!(it, Matrix::Packed(_))).count();
        tracing::debug!(target: "kernels", "kept {packed} of {} matrices packed", matrices.len());
    }
}
