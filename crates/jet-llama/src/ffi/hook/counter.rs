//! How much of llama.cpp's graphs went to Jet's kernels.

use std::sync::atomic::AtomicU64;
use std::sync::atomic::Ordering::Relaxed;

#[derive(Default)]
pub(in crate::ffi) struct KernelCounter {
    products: AtomicU64,
    attention: AtomicU64,
    multiplications_taken: AtomicU64,
    multiplications_left: AtomicU64,
}

impl KernelCounter {
    pub fn add_product(&self, multiplications: u64) {
        self.products.fetch_add(1, Relaxed);
        self.multiplications_taken.fetch_add(multiplications, Relaxed);
    }

    pub fn add_attention(&self, multiplications: u64) {
        self.attention.fetch_add(1, Relaxed);
        self.multiplications_taken.fetch_add(multiplications, Relaxed);
    }

    pub fn add_left(&self, multiplications: u64) {
        self.multiplications_left.fetch_add(multiplications, Relaxed);
    }

    /// Zero before any work.
    pub fn share(&self) -> f64 {
        let taken = self.multiplications_taken.load(Relaxed) as f64;
        taken / (taken + self.multiplications_left.load(Relaxed) as f64).max(1.0)
    }
}

/// Logged when the model is freed.
impl Drop for KernelCounter {
    fn drop(&mut self) {
        let (products, attention) = (self.products.get_mut(), self.attention.get_mut());
        tracing::debug!(target: "kernels", "swapped {products} products and {attention} attention nodes");
    }
}
