//! Swaps graph nodes for the kernel, and shares its work among ggml's threads.

use std::any::Any;
use std::ffi::{c_int, c_void};
use std::ptr::null_mut;
use std::slice;
use std::sync::atomic::Ordering::{AcqRel, Acquire, Relaxed, Release};
use std::sync::atomic::{AtomicPtr, AtomicUsize};
use std::sync::{Arc, Mutex, PoisonError};

use llama_cpp_sys_2 as sys;

use super::avx2::Avx2;
use super::kernel::{BLOCK, Kernel, Shape};
use super::vnni::Vnni;
use crate::ffi::model::{Kernels, Placement};

/// The callback of one scheduler, which runs one graph at a time. It must outlive that scheduler.
pub(in crate::ffi) struct Hook {
    substitute: sys::ggml_backend_sched_eval_callback,
    /// The `State` of the kernel that `substitute` was made for.
    state: Arc<dyn Any + Send + Sync>,
}

#[derive(Default)]
struct State<Activation> {
    /// Grows only between graphs. While one runs, its threads go through `activations`.
    storage: Mutex<Vec<Activation>>,
    activations: AtomicPtr<Activation>,
    next_panel: AtomicUsize,
    arrived: AtomicUsize,
    barriers_passed: AtomicUsize,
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
        K::is_available().then(|| Self {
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
    // fills the same memory as the product that it replaces.
    unsafe {
        if let Some(shape) = suitable_product(node)
            && shape.rows.is_multiple_of(K::PANEL_ROWS)
            && let Some(parameters) = custom_parameters::<K>(state)
        {
            let state = &*state.cast::<State<K::Activation>>();
            let mut storage = state.storage.lock().unwrap_or_else(PoisonError::into_inner);
            if storage.len() < K::activation_blocks(shape) {
                *storage = vec![K::Activation::default(); K::activation_blocks(shape)];
                state.activations.store(storage.as_mut_ptr(), Release);
            }
            ((*node).op, (*node).op_params) = (sys::GGML_OP_CUSTOM, parameters);
        }
    }
    false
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

/// The parameters of a custom node that calls `multiply`. Their layout is private to ggml, so they
/// are copied from a node that ggml makes.
fn custom_parameters<K: Kernel>(state: *mut c_void) -> Option<[i32; 16]> {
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
            Some(multiply::<K>),
            ON_EVERY_THREAD,
            state,
        );
        let parameters = (*node).op_params;
        sys::ggml_free(ctx);
        Some(parameters)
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
    // SAFETY: `substitute` checked the node's types and layout and sized the activations, and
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
        // Panels are handed out as threads come free, since cores differ in speed.
        loop {
            let first_row = state.next_panel.fetch_add(1, Relaxed) * K::PANEL_ROWS;
            if first_row >= shape.rows {
                return;
            }
            let panel = &weights[first_row * shape.blocks..][..K::PANEL_ROWS * shape.blocks];
            K::multiply_panel(shape, panel, activations, &mut sums);
            for (token, sums) in sums.iter().enumerate() {
                let output = (*node).data.cast::<f32>().add(token * shape.rows + first_row);
                output.cast::<K::Sums>().write(*sums);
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
