//! How much of llama.cpp's graphs went to Jet's kernels.

use std::sync::atomic::AtomicU64;
use std::sync::atomic::Ordering::Relaxed;

/// The nodes that were swapped for Jet's kernels. llama.cpp runs a graph again while batches keep
/// their shape, and its nodes then count once.
///
/// It is shared by the hooks of a model's contexts and of its image projector.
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
}

/// Logged when the model is freed.
impl Drop for KernelCounter {
    fn drop(&mut self) {
        let (products, attention) = (self.products.get_mut(), self.attention.get_mut());
        tracing::debug!(target: "kernels", "swapped {products} products and {attention} attention nodes");
    }
}
