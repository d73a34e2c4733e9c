//! The scheduler's callback, which skips nodes, replaces them and copies their outputs.

use std::ffi::c_void;
use std::ops::Range;
use std::sync::{Arc, Mutex, MutexGuard, PoisonError};

use jet_core::plan::Taps;
use llama_cpp_sys_2 as sys;

use super::block_skip::BlockSkip;
use super::dispatch::{Dispatcher, ModelKernels};
use super::tap::Tap;

/// The callback of one scheduler, which runs one graph at a time. It must outlive that scheduler.
// An `Arc`, since llama.cpp keeps pointers to the state, which moving a `Box` would invalidate.
pub(in crate::ffi) struct Hook(Arc<State>);

struct State {
    dispatcher: Option<Dispatcher>,
    tap: Mutex<Tap>,
    skip: Mutex<BlockSkip>,
}

impl Hook {
    pub fn new(model: &Arc<ModelKernels>, skipped_blocks: Range<usize>) -> Self {
        let skip = Mutex::new(BlockSkip::new(skipped_blocks));
        Self(Arc::new(State { dispatcher: Dispatcher::new(model), tap: Mutex::default(), skip }))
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
        let mut tap = state.tap();
        let mut skip = state.skip.lock().unwrap_or_else(PoisonError::into_inner);
        if !is_asking {
            if !tap.has_ended() {
                skip.take(&mut *node);
            }
            return tap.take(&mut *node);
        }
        let skip_pauses = !tap.has_ended() && skip.pauses_at(&mut *node);
        if let Some(dispatcher) = state.dispatcher.as_ref().filter(|_| !tap.has_ended()) {
            dispatcher.visit(node);
        }
        tap.pauses_at(&mut *node) || skip_pauses
    }
}
