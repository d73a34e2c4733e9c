//! Turns nodes into ggml's custom operations, and back.

use std::collections::HashMap;
use std::ffi::c_void;
use std::ptr::null_mut;

use llama_cpp_sys_2 as sys;

use super::tensor::{COMPUTE, Tensor};

/// Where a replaced node keeps its step. A custom operation's own parameters, which are two
/// pointers and a count, take the first few of the sixteen.
const STEP_PARAMETER: usize = 15;

pub(super) struct CustomOps {
    parameters: [i32; 16],
    /// The operation and the parameters that the node at each address had.
    originals: HashMap<usize, (sys::ggml_op, [i32; 16])>,
}

impl CustomOps {
    /// ggml will call `run` with `argument` in the place of a replaced node.
    pub fn new(run: sys::ggml_custom_op_t, argument: *const c_void) -> Option<Self> {
        Some(Self { parameters: parameters(run, argument.cast_mut())?, originals: HashMap::new() })
    }

    /// The node keeps its sources and its memory.
    ///
    /// # Safety
    /// Nothing else is using `node`, and `run` is sound for it with this step when its graph runs.
    pub unsafe fn replace(&mut self, node: Tensor, step: usize) {
        self.originals.insert(node.raw().addr(), (node.operation(), node.parameters()));
        let mut parameters = self.parameters;
        parameters[STEP_PARAMETER] = step as i32;
        // SAFETY: the caller has the node alone.
        unsafe { ((*node.raw()).op, (*node.raw()).op_params) = (sys::GGML_OP_CUSTOM, parameters) };
    }

    /// Makes ggml pass over a replaced node.
    ///
    /// # Safety
    /// Nothing else is using `node`, and a later one does its work.
    pub unsafe fn skip(&self, node: Tensor) {
        // SAFETY: the caller has the node alone.
        unsafe { (*node.raw()).flags &= !COMPUTE };
    }

    /// Undoes both, since llama.cpp runs a graph again while batches keep their shape.
    ///
    /// # Safety
    /// Nothing else is using `node`.
    pub unsafe fn restore(&self, node: Tensor) {
        let is_replaced = node.operation() == sys::GGML_OP_CUSTOM
            && node.parameters()[..STEP_PARAMETER] == self.parameters[..STEP_PARAMETER];
        if is_replaced && let Some(&original) = self.originals.get(&node.raw().addr()) {
            // SAFETY: the caller has the node alone.
            let node = unsafe { &mut *node.raw() };
            (node.op, node.op_params) = original;
            node.flags |= COMPUTE;
        }
    }
}

pub(super) fn step_of(node: Tensor) -> usize {
    node.parameters()[STEP_PARAMETER] as usize
}

/// The parameters of a custom node. Their layout is private to ggml, so they are copied
/// from a node that ggml makes.
fn parameters(run: sys::ggml_custom_op_t, argument: *mut c_void) -> Option<[i32; 16]> {
    // SAFETY: the context has room for one tensor without data, and is freed after the copy.
    unsafe {
        let (mem_size, mem_buffer) = (sys::ggml_tensor_overhead(), null_mut());
        let ctx = sys::ggml_init(sys::ggml_init_params { mem_size, mem_buffer, no_alloc: true });
        if ctx.is_null() {
            return None;
        }
        let (kind, tasks) = (sys::GGML_TYPE_F32, 1);
        let node = sys::ggml_custom_4d(ctx, kind, 1, 1, 1, 1, null_mut(), 0, run, tasks, argument);
        let parameters = (*node).op_params;
        sys::ggml_free(ctx);
        Some(parameters)
    }
}
