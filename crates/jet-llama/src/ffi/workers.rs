//! The CPU threads that outlive requests and contexts.

use std::ptr::NonNull;
use std::sync::{Mutex, MutexGuard, PoisonError};
use std::thread::available_parallelism;

use jet_core::{Error, ErrorCode, failure};
use jet_kernels::Pool;
use llama_cpp_sys_2 as sys;

use super::library::explained;

/// `GGML_MAX_N_THREADS`, which the bindings leave out.
const MOST_THREADS: usize = 512;

/// Jet's threads and ggml's. Runtimes that share them take turns, a step at a time.
pub(crate) struct Workers {
    pool: Mutex<Pool>,
    raw: NonNull<sys::ggml_threadpool>,
    pub(super) stock_threads: i32,
    /// How many of ggml's threads walk a graph. Jet's kernels need only one to call them.
    pub(super) graph_threads: i32,
    in_use: Mutex<()>,
    /// Held by whoever waits for `in_use`, so that a runtime cannot take turn after turn.
    next: Mutex<()>,
}

// SAFETY: ggml's pool may be driven from any one thread at a time. A runtime holds `take_turn`
// whenever it runs a graph on it, and a single node runs on it only while `pool` is held.
unsafe impl Send for Workers {}
// SAFETY: as for `Send`.
unsafe impl Sync for Workers {}

impl Workers {
    pub(super) fn start(count: usize, has_kernels: bool) -> Result<Self, Error> {
        const FAILED: &str = "cannot start the worker threads";
        let pool = Pool::new(if has_kernels { count } else { 1 })
            .map_err(|error| failure!(InvalidConfig, "{FAILED} ({error})"))?;
        // ggml's threads spin while they wait for each other, so each needs a core.
        let cores = available_parallelism().map_or(MOST_THREADS, usize::from);
        let stock_threads = count.min(cores).clamp(1, MOST_THREADS) as i32;
        // SAFETY: the count is within ggml's range, and the parameters outlive the call.
        let raw = explained(ErrorCode::InvalidConfig, FAILED, || unsafe {
            let mut params = sys::ggml_threadpool_params_default(stock_threads);
            // Spin just long enough to bridge the gaps in a graph that is split over devices, and
            // never while Jet's threads want the cores.
            params.poll = u32::from(!has_kernels);
            NonNull::new(sys::ggml_threadpool_new(&mut params))
        })?;
        let graph_threads = if has_kernels { 1 } else { stock_threads };
        let (pool, in_use, next) = (Mutex::new(pool), Mutex::default(), Mutex::default());
        Ok(Self { pool, raw, stock_threads, graph_threads, in_use, next })
    }

    pub(super) fn pool(&self) -> MutexGuard<'_, Pool> {
        self.pool.lock().unwrap_or_else(PoisonError::into_inner)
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
        // SAFETY: contexts hold an `Arc` of its model, so none is left to use it.
        unsafe { sys::ggml_threadpool_free(self.raw()) }
    }
}
