//! The CPU threads that outlive requests and contexts.

use std::ptr::NonNull;
use std::sync::{Mutex, MutexGuard, PoisonError};

use jet_core::{Error, ErrorCode};
use llama_cpp_sys_2 as sys;

use super::library::explained;

/// `GGML_MAX_N_THREADS`, which the bindings leave out.
const MOST_THREADS: usize = 512;

/// Runtimes that share them take turns, a step at a time.
pub struct Workers {
    raw: NonNull<sys::ggml_threadpool>,
    pub(super) count: i32,
    in_use: Mutex<()>,
    /// Held by whoever waits for `in_use`, so that a runtime cannot take turn after turn.
    next: Mutex<()>,
}

// SAFETY: the pool may be driven from any one thread at a time. Its only users are the contexts of
// runtimes, and a runtime holds `take_turn` whenever it uses its context.
unsafe impl Send for Workers {}
// SAFETY: a shared reference gives nothing but the pointer, to those contexts.
unsafe impl Sync for Workers {}

impl Workers {
    pub fn start(count: usize) -> Result<Self, Error> {
        let count = count.clamp(1, MOST_THREADS) as i32;
        // SAFETY: the count is within ggml's range, and the parameters outlive the call.
        explained(ErrorCode::InvalidConfig, "cannot start the worker threads", || unsafe {
            let mut params = sys::ggml_threadpool_params_default(count);
            // Spin just long enough to bridge the gaps in a graph that is split over devices.
            params.poll = 1;
            let raw = NonNull::new(sys::ggml_threadpool_new(&mut params))?;
            Some(Self { raw, count, in_use: Mutex::default(), next: Mutex::default() })
        })
    }

    /// Waits until no other runtime is using the threads.
    pub(crate) fn take_turn(&self) -> MutexGuard<'_, ()> {
        let _next = self.next.lock().unwrap_or_else(PoisonError::into_inner);
        self.in_use.lock().unwrap_or_else(PoisonError::into_inner)
    }

    pub(super) fn raw(&self) -> *mut sys::ggml_threadpool {
        self.raw.as_ptr()
    }
}

impl Drop for Workers {
    fn drop(&mut self) {
        // SAFETY: contexts hold an `Arc` of the pool, so none is left to use it.
        unsafe { sys::ggml_threadpool_free(self.raw()) }
    }
}
