//! Turns a node into one of ggml's custom operations.

use std::ffi::{c_int, c_void};
use std::ptr::null_mut;

use llama_cpp_sys_2 as sys;

/// Makes all of ggml's threads call `run` with `argument` in the node's place, and says whether
/// that worked. The node keeps its sources and its memory, but not its parameters.
///
/// # Safety
/// Nothing else is using `node`, and `run` is sound for it and `argument` whenever its graph runs.
pub(super) unsafe fn replace<T: Sync>(
    node: *mut sys::ggml_tensor,
    run: sys::ggml_custom_op_t,
    argument: &T,
) -> bool {
    let argument = std::ptr::from_ref(argument).cast_mut().cast();
    let Some(parameters) = parameters(run, argument) else { return false };
    // SAFETY: the caller has the node alone.
    unsafe { ((*node).op, (*node).op_params) = (sys::GGML_OP_CUSTOM, parameters) };
    true
}

/// The parameters of a custom node. Their layout is private to ggml, so they are copied
/// from a node that ggml makes.
fn parameters(run: sys::ggml_custom_op_t, argument: *mut c_void) -> Option<[i32; 16]> {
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
