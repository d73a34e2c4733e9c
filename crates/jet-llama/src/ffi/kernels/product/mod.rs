//! Products with Q8_0 weights: which nodes suit, and how their work is shared among threads.

mod avx2;
mod kernel;
mod vnni;

use std::ffi::{c_int, c_void};
use std::slice;
use std::sync::atomic::Ordering::{AcqRel, Acquire, Relaxed, Release};
use std::sync::atomic::{AtomicPtr, AtomicUsize};
use std::sync::{Mutex, PoisonError};

use llama_cpp_sys_2 as sys;

pub(super) use self::avx2::Avx2;
pub(super) use self::kernel::Kernel;
use self::kernel::{BLOCK, Shape};
pub(super) use self::vnni::Vnni;
use super::hook::Operation;

/// What the threads of one graph share.
#[derive(Default)]
pub(super) struct State<Activation> {
    /// Grows only between graphs. While one runs, its threads go through `activations`.
    storage: Mutex<Vec<Activation>>,
    activations: AtomicPtr<Activation>,
    next_panel: AtomicUsize,
    arrived: AtomicUsize,
    barriers_passed: AtomicUsize,
}

/// The operation that can stand for `node`, with room made for its activations.
///
/// # Safety
/// `node` is an allocated node of a graph on the CPU, and no graph that uses `state` is running.
pub(super) unsafe fn operation<K: Kernel>(
    node: *const sys::ggml_tensor,
    state: &State<K::Activation>,
) -> Option<Operation> {
    // SAFETY: the caller vouches for the node.
    let shape = unsafe { suitable_product(node) };
    let shape = shape.filter(|shape| shape.rows.is_multiple_of(K::PANEL_ROWS))?;
    let mut storage = state.storage.lock().unwrap_or_else(PoisonError::into_inner);
    if storage.len() < K::activation_blocks(shape) {
        *storage = vec![K::Activation::default(); K::activation_blocks(shape)];
        state.activations.store(storage.as_mut_ptr(), Release);
    }
    Some(Operation {
        run: Some(multiply::<K>),
        argument: std::ptr::from_ref(state).cast_mut().cast(),
    })
}

/// # Safety
/// `node` is an allocated node of a graph on the CPU.
unsafe fn suitable_product(node: *const sys::ggml_tensor) -> Option<Shape> {
    // SAFETY: a product has two sources, and allocated tensors have buffers.
    unsafe {
        if (*node).op != sys::GGML_OP_MUL_MAT {
            return None;
        }
        let (weights, input) = ((*node).src[0], (*node).src[1]);
        let suits = (*weights).type_ == sys::GGML_TYPE_Q8_0
            && (*input).type_ == sys::GGML_TYPE_F32
            && (*node).type_ == sys::GGML_TYPE_F32
            // Weights that llama.cpp has repacked for another kernel carry `extra`.
            && (*weights).extra.is_null()
            && !(*weights).buffer.is_null()
            && sys::ggml_backend_buffer_is_host((*weights).buffer)
            && sys::ggml_is_matrix(weights)
            && [weights.cast_const(), input, node].into_iter().all(|t| sys::ggml_is_contiguous(t));
        Some(shape_of(node)).filter(|shape| suits && shape.tokens > 0)
    }
}

/// # Safety
/// `node` has a product's two sources.
unsafe fn shape_of(node: *const sys::ggml_tensor) -> Shape {
    // SAFETY: the caller vouches for the sources.
    unsafe {
        let [columns, rows, ..] = (*(*node).src[0]).ne.map(|size| size as usize);
        Shape { rows, blocks: columns / BLOCK, tokens: sys::ggml_nrows((*node).src[1]) as usize }
    }
}

/// Runs on all of ggml's threads at once; ggml has a barrier of its own between nodes.
unsafe extern "C" fn multiply<K: Kernel>(
    node: *mut sys::ggml_tensor,
    thread: c_int,
    threads: c_int,
    state: *mut c_void,
) {
    let (thread, threads) = (thread as usize, threads as usize);
    // SAFETY: `operation` checked the node's types and layout and sized the activations, and
    // `Hook::with` checked the processor. Before the barrier each thread writes the activations of
    // its own tokens; after it they are only read, and each panel's outputs have one writer.
    unsafe {
        let state = &*state.cast::<State<K::Activation>>();
        let shape = shape_of(node);
        let activations = state.activations.load(Acquire);
        let input = (*(*node).src[1]).data.cast::<f32>();
        for token in shape.tokens * thread / threads..shape.tokens * (thread + 1) / threads {
            let columns = shape.blocks * BLOCK;
            let values = slice::from_raw_parts(input.add(token * columns), columns);
            for (block, values) in values.as_chunks().0.iter().enumerate() {
                activations
                    .add(K::activation_index(shape, token, block))
                    .write(K::quantise(values));
            }
        }
        if thread == 0 {
            state.next_panel.store(0, Relaxed);
        }
        state.wait_for_all(threads);

        let activations = slice::from_raw_parts(activations, K::activation_blocks(shape));
        let weights =
            slice::from_raw_parts((*(*node).src[0]).data.cast(), shape.rows * shape.blocks);
        let mut sums = vec![K::Sums::default(); shape.tokens];
        // Panels are handed out as threads come free, since cores differ in speed. They go in runs,
        // because neighbouring panels share cache lines of the output.
        let panels = shape.rows / K::PANEL_ROWS;
        loop {
            let left = panels.saturating_sub(state.next_panel.load(Relaxed));
            let run = (left / (2 * threads)).max(1);
            let first = state.next_panel.fetch_add(run, Relaxed);
            if first >= panels {
                return;
            }
            for first_row in (first..panels.min(first + run)).map(|panel| panel * K::PANEL_ROWS) {
                let panel = &weights[first_row * shape.blocks..][..K::PANEL_ROWS * shape.blocks];
                K::multiply_panel(shape, panel, activations, &mut sums);
                for (token, sums) in sums.iter().enumerate() {
                    let output = (*node).data.cast::<f32>().add(token * shape.rows + first_row);
                    output.cast::<K::Sums>().write(*sums);
                }
            }
        }
    }
}

impl<Activation> State<Activation> {
    fn wait_for_all(&self, threads: usize) {
        let passed = self.barriers_passed.load(Acquire);
        if self.arrived.fetch_add(1, AcqRel) + 1 == threads {
            self.arrived.store(0, Relaxed);
            self.barriers_passed.fetch_add(1, Release);
        }
        while self.barriers_passed.load(Acquire) == passed {
            std::thread::yield_now();
        }
    }
}
