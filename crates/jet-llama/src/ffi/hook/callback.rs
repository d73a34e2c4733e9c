//! The scheduler's callback, which skips nodes, replaces them and copies their outputs.

use std::ffi::c_void;
use std::ops::Range;
use std::sync::{Arc, Mutex, MutexGuard, PoisonError};

use jet_core::plan::Taps;
use llama_cpp_sys_2 as sys;

use super::block_skip::BlockSkip;
use super::dispatch::{Dispatcher, ModelKernels};
use super::head::Head;
use super::tap::{BLOCK_INPUT, LAYER_OUTPUT, Tap};

/// The callback of one scheduler, which runs one graph at a time. It must outlive that scheduler.
// An `Arc`, since llama.cpp keeps pointers to the state, which moving a `Box` would invalidate.
pub(in crate::ffi) struct Hook(Arc<State>);

struct State {
    dispatcher: Option<Dispatcher>,
    tap: Mutex<Tap>,
    skip: Mutex<BlockSkip>,
    head: Mutex<Head>,
}

impl Hook {
    pub fn new(model: &Arc<ModelKernels>, skipped_blocks: Range<usize>) -> Self {
        let skip = Mutex::new(BlockSkip::new(skipped_blocks));
        let (tap, head) = Default::default();
        Self(Arc::new(State { dispatcher: Dispatcher::new(model), tap, skip, head }))
    }

    /// Copies the outputs of the node of this name from every graph.
    #[must_use]
    pub fn with_head(self, node: Option<&'static str>) -> Self {
        lock(&self.0.head).node = node;
        self
    }

    /// Those outputs since the last call.
    pub fn take_head_outputs(&self) -> Vec<f32> {
        std::mem::take(&mut lock(&self.0.head).outputs)
    }

    /// To be called after a graph that failed.
    ///
    /// # Safety
    /// The scheduler is not running a graph.
    #[cfg(feature = "vision")]
    pub unsafe fn recover(&self) {
        // SAFETY: the caller vouches for that.
        self.0.dispatcher.iter().for_each(|dispatcher| unsafe { dispatcher.forget_plan() });
    }

    /// There is none if it would have nothing to do, since the scheduler waits for a GPU after every
    /// split of a graph that has one.
    pub fn callback(&self, may_tap: bool) -> (sys::ggml_backend_sched_eval_callback, *mut c_void) {
        let State { dispatcher, skip, head, .. } = &*self.0;
        let is_needed =
            may_tap || dispatcher.is_some() || lock(skip).has_blocks() || lock(head).node.is_some();
        tracing::debug!(target: "graph", "callback {}", if is_needed { "set" } else { "not set" });
        (is_needed.then_some(visit), Arc::as_ptr(&self.0).cast_mut().cast())
    }

    /// Taps the graphs that follow, until each layer has given `expected` values.
    pub fn begin_tap(&self, taps: &Taps, expected: usize, is_encoder: bool) {
        let nodes = if is_encoder { BLOCK_INPUT } else { LAYER_OUTPUT };
        *lock(&self.0.tap) = Tap::new(taps, nodes, expected);
    }

    /// Each tapped layer's values, unless some layer did not give what was expected.
    pub fn end_tap(&self) -> Option<Vec<Vec<f32>>> {
        std::mem::take(&mut *lock(&self.0.tap)).finish()
    }
}

fn lock<T>(mutex: &Mutex<T>) -> MutexGuard<'_, T> {
    mutex.lock().unwrap_or_else(PoisonError::into_inner)
}

/// The scheduler calls this with `is_asking` before a node runs, and true then pauses the graph
/// after that node. It calls again at the pause, where false ends the graph.
unsafe extern "C" fn visit(
    node: *mut sys::ggml_tensor,
    is_asking: bool,
    state: *mut c_void,
) -> bool {
    // SAFETY: the scheduler passes the pointer from `callback`, and an allocated node of the graph
    // that it is running, which is on the CPU if there is a dispatcher. No node is being computed,
    // and the hook outlives the graphs.
    unsafe {
        let state = &*state.cast::<State>();
        let (mut tap, mut skip, mut head) =
            (lock(&state.tap), lock(&state.skip), lock(&state.head));
        if !is_asking {
            if !tap.has_ended() {
                skip.take(&mut *node);
                head.take(&*node);
            }
            return tap.take(&mut *node);
        }
        let skip_pauses = !tap.has_ended() && skip.pauses_at(&mut *node);
        if let Some(dispatcher) = state.dispatcher.as_ref().filter(|_| !tap.has_ended()) {
            dispatcher.visit(node);
        }
        tap.pauses_at(&mut *node) || skip_pauses || head.pauses_at(&*node)
    }
}
