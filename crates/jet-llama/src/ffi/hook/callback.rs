//! The scheduler's callback, which swaps nodes, counts them and taps them.

use std::ffi::c_void;
use std::sync::{Arc, Mutex, MutexGuard, PoisonError};

use jet_core::plan::Taps;
use jet_kernels::{Attention, Product};
use llama_cpp_sys_2 as sys;

use super::attention::AttentionNodes;
use super::product::ProductNodes;
use super::tap::Tap;
use crate::ffi::model::{Kernels, Model};
use crate::kernel_counts::KernelCounter;

/// The callback of one scheduler, which runs one graph at a time. It must outlive that scheduler.
// An `Arc`, since llama.cpp keeps pointers to the state, which moving a `Box` would invalidate.
pub(in crate::ffi) struct Hook(Arc<State>);

struct State {
    swaps: Option<Swaps>,
    tap: Mutex<Tap>,
}

struct Swaps {
    products: ProductNodes,
    attention: AttentionNodes,
    counter: Arc<KernelCounter>,
}

impl Hook {
    pub fn new(model: &Model) -> Self {
        Self(Arc::new(State { swaps: Swaps::new(model), tap: Mutex::default() }))
    }

    pub fn callback(&self) -> (sys::ggml_backend_sched_eval_callback, *mut c_void) {
        (Some(visit), Arc::as_ptr(&self.0).cast_mut().cast())
    }

    /// Taps the graphs that follow, until each layer has given `expected` values.
    pub fn begin_tap(&self, taps: &Taps, expected: usize) {
        *self.0.tap() = Tap::new(taps, expected);
    }

    /// Each tapped layer's values, unless some layer did not give what was expected.
    pub fn end_tap(&self) -> Option<Vec<Vec<f32>>> {
        std::mem::take(&mut *self.0.tap()).finish()
    }
}

impl State {
    fn tap(&self) -> MutexGuard<'_, Tap> {
        self.tap.lock().unwrap_or_else(PoisonError::into_inner)
    }
}

impl Swaps {
    /// None where llama.cpp's own kernels are the better ones, or the only ones that can run.
    fn new(model: &Model) -> Option<Self> {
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
        Some(Self {
            products: ProductNodes::new(product),
            attention: AttentionNodes::new(attention),
            counter: model.kernel_counter().clone(),
        })
    }
}

/// Before a node runs, `is_asking`, and true pauses the graph after it. At the pause, false ends it.
unsafe extern "C" fn visit(
    node: *mut sys::ggml_tensor,
    is_asking: bool,
    state: *mut c_void,
) -> bool {
    // SAFETY: the scheduler passes the pointer from `callback`, and an allocated node of the graph
    // that it is running, which is on the CPU if there are swaps. No node is being computed, and
    // the hook outlives the graphs.
    unsafe {
        let state = &*state.cast::<State>();
        let mut tap = state.tap();
        if !is_asking {
            return tap.take(node);
        }
        if let Some(swaps) = state.swaps.as_ref().filter(|_| !tap.has_ended()) {
            if swaps.products.swap(node) {
                swaps.counter.add_product();
            } else if swaps.attention.swap(node) {
                swaps.counter.add_attention();
            }
        }
        tap.pauses_at(node)
    }
}
