//! Swaps graph nodes for Jet's kernels.

use std::any::Any;
use std::ffi::{c_int, c_void};
use std::ptr::null_mut;
use std::sync::Arc;

use llama_cpp_sys_2 as sys;

use super::product::{self, Avx2, Kernel, State, Vnni};
use super::{attention, has_avx2};
use crate::ffi::model::{Kernels, Placement};

/// The callback of one scheduler, which runs one graph at a time. It must outlive that scheduler.
pub(in crate::ffi) struct Hook {
    substitute: sys::ggml_backend_sched_eval_callback,
    /// The `State` of the kernel that `substitute` was made for.
    state: Arc<dyn Any + Send + Sync>,
}

/// A function that all of ggml's threads call in a node's place.
pub(super) struct Operation {
    pub run: sys::ggml_custom_op_t,
    pub argument: *mut c_void,
}

impl Hook {
    /// None where llama.cpp's own kernels are the better ones, or the only ones that can run.
    pub fn new(placement: &Placement) -> Option<Self> {
        // Unoptimised intrinsics are far slower than llama.cpp, which is always built optimised.
        if !placement.gpus.is_empty() || cfg!(debug_assertions) {
            return None;
        }
        match placement.kernels {
            Kernels::Jet => Self::with::<Vnni>().or_else(Self::with::<Avx2>),
            Kernels::Avx2 => Self::with::<Avx2>(),
            Kernels::Stock => None,
        }
    }

    fn with<K: Kernel>() -> Option<Self> {
        (K::is_available() && has_avx2()).then(|| Self {
            substitute: Some(substitute::<K>),
            state: Arc::new(State::<K::Activation>::default()),
        })
    }

    pub fn callback(&self) -> (sys::ggml_backend_sched_eval_callback, *mut c_void) {
        (self.substitute, Arc::as_ptr(&self.state).cast_mut().cast())
    }
}

/// Returns false, which tells the scheduler not to pause the graph at this node.
unsafe extern "C" fn substitute<K: Kernel>(
    node: *mut sys::ggml_tensor,
    _: bool,
    state: *mut c_void,
) -> bool {
    // SAFETY: the scheduler passes a node of the graph that it is about to run, on the thread that
    // owns it, and the pointer from `callback`. A custom operation reads the same sources and
    // fills the same memory as the node that it replaces.
    unsafe {
        let operation = product::operation::<K>(node, &*state.cast());
        let operation = operation.or_else(|| attention::operation(node));
        if let Some(parameters) = operation.and_then(custom_parameters) {
            ((*node).op, (*node).op_params) = (sys::GGML_OP_CUSTOM, parameters);
        }
    }
    false
}

/// The parameters of a custom node. Their layout is private to ggml, so they are copied
/// from a node that ggml makes.
fn custom_parameters(Operation { run, argument }: Operation) -> Option<[i32; 16]> {
    const ON_EVERY_THREAD: c_int = -1;
    // SAFETY: the context has room for one tensor without data, and is freed after the copy.
    unsafe {
        let mem_size = sys::ggml_tensor_overhead();
        let ctx = sys::ggml_init(sys::ggml_init_params {
            mem_size,
            mem_buffer: null_mut(),
            no_alloc: true,
        });
        if ctx.is_null() {
            return None;
        }
        let kind = sys::GGML_TYPE_F32;
        let node = sys::ggml_custom_4d(
            ctx,
            kind,
            1,
            1,
            1,
            1,
            null_mut(),
            0,
            run,
            ON_EVERY_THREAD,
            argument,
        );
        let parameters = (*node).op_params;
        sys::ggml_free(ctx);
        Some(parameters)
    }
}
