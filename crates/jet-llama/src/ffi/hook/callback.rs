//! The scheduler's callback, which skips nodes, swaps them and taps them.

use std::ffi::c_void;
use std::ops::Range;
use std::sync::{Arc, Mutex, MutexGuard, PoisonError};

use jet_core::plan::Taps;
use llama_cpp_sys_2 as sys;

use super::bypass::Bypass;
use super::swaps::Swaps;
use super::tap::Tap;
use crate::ffi::model::Model;

/// The callback of one scheduler, which runs one graph at a time. It must outlive that scheduler.
// An `Arc`, since llama.cpp keeps pointers to the state, which moving a `Box` would invalidate.
pub(in crate::ffi) struct Hook(Arc<State>);

struct State {
    swaps: Option<Swaps>,
    tap: Mutex<Tap>,
    bypass: Mutex<Bypass>,
}

impl Hook {
    pub fn new(model: &Model, skipped_blocks: Range<usize>) -> Self {
        let swaps = model
            .instructions()
            .map(|it| Swaps::new(it, model.kernel_counter().clone(), model.kept_weights().clone()));
        let bypass = Mutex::new(Bypass::new(skipped_blocks));
        Self(Arc::new(State { swaps, tap: Mutex::default(), bypass }))
    }

    /// To be called after a graph that failed.
    ///
    /// # Safety
    /// The scheduler is not running a graph.
    #[cfg(feature = "vision")]
    pub unsafe fn recover(&self) {
        // SAFETY: the caller vouches for that.
        self.0.swaps.iter().for_each(|swaps| unsafe { swaps.forget_plan() });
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

/// Before a node runs, `is_asking`, and true pauses the graph after it. At the pause, false ends
/// it.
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
        let mut bypass = state.bypass.lock().unwrap_or_else(PoisonError::into_inner);
        if !is_asking {
            if !tap.has_ended() {
                bypass.take(&mut *node);
            }
            return tap.take(node);
        }
        let bypass_pauses = !tap.has_ended() && bypass.pauses_at(&mut *node);
        if let Some(swaps) = state.swaps.as_ref().filter(|_| !tap.has_ended()) {
            swaps.visit(node);
        }
        tap.pauses_at(node) || bypass_pauses
    }
}
