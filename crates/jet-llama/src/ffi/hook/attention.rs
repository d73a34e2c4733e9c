//! Which attention nodes suit Jet's kernel, and their operands as slices.

use std::ffi::{c_int, c_void};

use jet_kernels::{Attention, AttentionInputs};
use llama_cpp_sys_2 as sys;

use super::custom;
use super::shared_computation::SharedComputation;
use super::tensor::{self, has_rows_of};

/// Fewer tokens leave so much of a tile empty that llama.cpp's kernel is the faster.
const LEAST_TOKENS: i64 = 3;

/// Where a swapped node keeps its scale. A custom operation's own parameters, which are two
/// pointers and a count, overwrite the first few of the sixteen.
const SCALE_PARAMETER: usize = 15;

/// What the swapped attention nodes of one scheduler share.
pub(super) struct AttentionNodes {
    kernel: Attention,
    running: SharedComputation,
}

impl AttentionNodes {
    pub fn new(kernel: Attention) -> Self {
        Self { kernel, running: SharedComputation::default() }
    }

    /// Swaps the node if it is attention that suits, and says whether it did.
    ///
    /// # Safety
    /// `node` is an allocated node of a graph on the CPU. The graphs that go through `self` run one
    /// at a time, none of them now, and none after `self` has moved or gone.
    pub unsafe fn swap(&self, node: *mut sys::ggml_tensor) -> bool {
        // SAFETY: the caller vouches for the node, and `attend` gets only one that suits it.
        unsafe {
            let [scale, ..] = (*node).op_params;
            let swapped = self.suits(node) && custom::replace(node, Some(attend), self);
            if swapped {
                (*node).op_params[SCALE_PARAMETER] = scale;
            }
            swapped
        }
    }

    /// # Safety
    /// `node` is an allocated node of a graph on the CPU.
    unsafe fn suits(&self, node: *const sys::ggml_tensor) -> bool {
        // SAFETY: an attention node has queries, keys and values, and perhaps a mask and sinks.
        unsafe {
            if (*node).op != sys::GGML_OP_FLASH_ATTN_EXT {
                return false;
            }
            let [queries, keys, values, mask, sinks, ..] = (*node).src;
            let [_, position_bias, soft_cap, ..] = (*node).op_params;
            (position_bias, soft_cap) == (0, 0)
                && sinks.is_null()
                && has_rows_of(queries, sys::GGML_TYPE_F32)
                && (*queries).ne[1] >= LEAST_TOKENS
                && [keys, values].into_iter().all(|tensor| {
                    has_rows_of(tensor, sys::GGML_TYPE_F16)
                        && self.kernel.takes_width((*tensor).ne[0] as usize)
                })
                && ((*keys).ne[1], (*keys).ne[2]) == ((*values).ne[1], (*values).ne[2])
                && (mask.is_null()
                    || has_rows_of(mask, sys::GGML_TYPE_F16)
                        && (*mask).ne[0] >= (*keys).ne[1]
                        && (*mask).ne[1] >= (*queries).ne[1]
                        && (*mask).ne[2] == 1)
                && sys::ggml_is_contiguous(node)
        }
    }
}

unsafe extern "C" fn attend(
    node: *mut sys::ggml_tensor,
    thread: c_int,
    threads: c_int,
    nodes: *mut c_void,
) {
    // SAFETY: `swap` checked the node's types and layout. ggml calls this once on each thread, has
    // a barrier between nodes, and never lets attention's output share memory with its sources or
    // with what they are views of. Only the one thread that makes the computation borrows the
    // output.
    unsafe {
        let nodes = &*nodes.cast::<AttentionNodes>();
        nodes.running.run(thread, threads, |threads| {
            let [queries, keys, values, mask, ..] = (*node).src;
            let inputs = AttentionInputs {
                queries: tensor::rows(queries),
                keys: tensor::rows(keys),
                values: tensor::rows(values),
                mask: (!mask.is_null()).then(|| tensor::rows(mask)),
                scale: f32::from_bits((*node).op_params[SCALE_PARAMETER].cast_unsigned()),
            };
            nodes.kernel.computation(inputs, tensor::output(node), threads)
        });
    }
}
