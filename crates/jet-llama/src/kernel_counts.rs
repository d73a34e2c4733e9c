//! How much of llama.cpp's graphs went to Jet's kernels.

use std::sync::atomic::AtomicU64;
use std::sync::atomic::Ordering::Relaxed;

/// The nodes that were swapped for Jet's kernels. llama.cpp runs a graph again while batches keep
/// their shape, and its nodes then count once.
#[derive(Debug, Clone, Copy, Default, PartialEq, Eq)]
pub struct KernelCounts {
    pub products: u64,
    pub attention: u64,
}

/// Shared by the hooks of a model's contexts and of its image projector.
#[derive(Default)]
pub(crate) struct KernelCounter {
    products: AtomicU64,
    attention: AtomicU64,
}

impl KernelCounter {
    pub fn add_product(&self) {
        self.products.fetch_add(1, Relaxed);
    }

    pub fn add_attention(&self) {
        self.attention.fetch_add(1, Relaxed);
    }

    pub fn counts(&self) -> KernelCounts {
        KernelCounts {
            products: self.products.load(Relaxed),
            attention: self.attention.load(Relaxed),
        }
    }
}

/// Logged when the model is freed.
impl Drop for KernelCounter {
    fn drop(&mut self) {
        let KernelCounts { products, attention } = self.counts();
        tracing::debug!(target: "kernels", "swapped {products} products and {attention} attention nodes");
    }
}
