//! Which matrix products suit Jet's kernel, and their operands as slices.

use std::cell::UnsafeCell;
use std::ffi::{c_int, c_void};

use jet_kernels::{Product, Shape, Weights};
use llama_cpp_sys_2 as sys;

use super::shared_computation::SharedComputation;
use super::{custom, tensor};

/// What the swapped products of one scheduler share.
pub(super) struct ProductNodes {
    kernel: UnsafeCell<Product>,
    running: SharedComputation,
}

// SAFETY: the kernel is used by `swap` between graphs, and within one by one computation at a time.
unsafe impl Sync for ProductNodes {}

impl ProductNodes {
    pub fn new(kernel: Product) -> Self {
        Self { kernel: UnsafeCell::new(kernel), running: SharedComputation::default() }
    }

    /// Swaps the node if it is a product that suits, and says whether it did.
    ///
    /// # Safety
    /// `node` is an allocated node of a graph on the CPU. The graphs that go through `self` run one
    /// at a time, none of them now, and none after `self` has moved or gone.
    pub unsafe fn swap(&self, node: *mut sys::ggml_tensor) -> bool {
        // SAFETY: no computation has the kernel now, and `multiply` gets only a node that suits it.
        unsafe {
            suits(node)
                && (*self.kernel.get()).takes(shape_of(node))
                && custom::replace(node, Some(multiply), self)
        }
    }
}

/// # Safety
/// `node` is an allocated node of a graph on the CPU.
unsafe fn suits(node: *const sys::ggml_tensor) -> bool {
    // SAFETY: a product has two sources, and allocated tensors have buffers.
    unsafe {
        if (*node).op != sys::GGML_OP_MUL_MAT {
            return false;
        }
        let (weights, input) = ((*node).src[0], (*node).src[1]);
        (*weights).type_ == sys::GGML_TYPE_Q8_0
            && (*input).type_ == sys::GGML_TYPE_F32
            && (*node).type_ == sys::GGML_TYPE_F32
            // Weights that llama.cpp has repacked for another kernel carry `extra`.
            && (*weights).extra.is_null()
            && !(*weights).buffer.is_null()
            && sys::ggml_backend_buffer_is_host((*weights).buffer)
            && sys::ggml_is_matrix(weights)
            && [weights.cast_const(), input, node].into_iter().all(|t| sys::ggml_is_contiguous(t))
    }
}

/// # Safety
/// `node` has a product's two sources.
unsafe fn shape_of(node: *const sys::ggml_tensor) -> Shape {
    // SAFETY: the caller vouches for the sources.
    unsafe {
        let [columns, rows, ..] = (*(*node).src[0]).ne.map(|size| size as usize);
        Shape { rows, columns, tokens: sys::ggml_nrows((*node).src[1]) as usize }
    }
}

unsafe extern "C" fn multiply(
    node: *mut sys::ggml_tensor,
    thread: c_int,
    threads: c_int,
    nodes: *mut c_void,
) {
    // SAFETY: `swap` checked the node's types and layout. ggml calls this once on each thread, has
    // a barrier between nodes, and never lets a product's output share memory with its sources.
    // Only the one thread that makes the computation borrows the kernel and the output.
    unsafe {
        let nodes = &*nodes.cast::<ProductNodes>();
        nodes.running.run(thread, threads, |threads| {
            let weights = Weights::Q8_0(tensor::values((*node).src[0]));
            let (input, output) = (tensor::values((*node).src[1]), tensor::output(node));
            (*nodes.kernel.get()).computation(shape_of(node), weights, input, output, threads)
        });
    }
}
