//! The scheduler's callback, which swaps nodes and counts them.

use std::ffi::c_void;
use std::sync::Arc;

use jet_kernels::{Attention, Product};
use llama_cpp_sys_2 as sys;

use super::attention::AttentionNodes;
use super::product::ProductNodes;
use crate::ffi::model::{Kernels, Model};
use crate::kernel_counts::KernelCounter;

/// The callback of one scheduler, which runs one graph at a time. It must outlive that scheduler.
// An `Arc`, since llama.cpp keeps pointers to the state, which moving a `Box` would invalidate.
pub(in crate::ffi) struct Hook(Arc<State>);

struct State {
    products: ProductNodes,
    attention: AttentionNodes,
    counter: Arc<KernelCounter>,
}

impl Hook {
    /// None where llama.cpp's own kernels are the better ones, or the only ones that can run.
    pub fn new(model: &Model) -> Option<Self> {
        let placement = model.placement();
        if !placement.gpus.is_empty() {
            return None;
        }
        let (product, attention) = match placement.kernels {
            Kernels::Jet => (
                Product::available().into_iter().next()?,
                Attention::available().into_iter().next()?,
            ),
            Kernels::Avx2 => (Product::avx2()?, Attention::avx2()?),
            Kernels::Stock => return None,
        };
        // Unoptimised intrinsics are far slower than llama.cpp, which is always built optimised.
        if !jet_kernels::IS_OPTIMISED {
            tracing::debug!(target: "kernels", "unused, since jet-kernels was built unoptimised");
            return None;
        }
        let (products_in, attention_in) = (product.name(), attention.name());
        tracing::debug!(target: "kernels", "products in {products_in}, attention in {attention_in}");
        Some(Self(Arc::new(State {
            products: ProductNodes::new(product),
            attention: AttentionNodes::new(attention),
            counter: model.kernel_counter().clone(),
        })))
    }

    pub fn callback(&self) -> (sys::ggml_backend_sched_eval_callback, *mut c_void) {
        (Some(visit), Arc::as_ptr(&self.0).cast_mut().cast())
    }
}

/// Returns false, which tells the scheduler not to pause the graph at this node.
unsafe extern "C" fn visit(node: *mut sys::ggml_tensor, _: bool, state: *mut c_void) -> bool {
    // SAFETY: the scheduler passes the pointer from `callback`, and an allocated node of the graph
    // that it is about to run on the CPU. None of its graphs is running, and the hook outlives them.
    unsafe {
        let state = &*state.cast::<State>();
        if state.products.swap(node) {
            state.counter.add_product();
        } else if state.attention.swap(node) {
            state.counter.add_attention();
        }
    }
    false
}
