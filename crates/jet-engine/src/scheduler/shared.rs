//! What the callers' threads and the worker share.

use std::collections::{HashMap, VecDeque};
use std::sync::{Arc, Condvar, Mutex, MutexGuard, PoisonError, RwLock};
use std::task::Waker;

use jet_core::Error;

use super::queue::{ChannelId, Queue};
use super::work::Work;
use crate::pipeline::Pipeline;
use crate::respond::Output;
use crate::stats::Totals;

pub(super) struct Shared {
    state: Mutex<State>,
    changed: Condvar,
    /// It holds the model, so the worker takes it away at the end. A submitter may well outlive
    /// `main`, on a thread that waits for input, and Metal aborts on an exit with a model loaded.
    pipeline: RwLock<Option<Arc<Pipeline>>>,
}

#[derive(Default)]
pub(super) struct State {
    pub queue: Queue<Work>,
    pub outboxes: HashMap<ChannelId, Outbox>,
    pub totals: Totals,
    /// Set once nobody can take a response any more.
    pub is_shut_down: bool,
}

/// A channel's responses that have not been taken.
#[derive(Default)]
pub(super) struct Outbox {
    pub responses: VecDeque<Result<Output, Error>>,
    pub bytes_read_in_windows: u64,
    /// Whether the submitter is gone.
    pub is_complete: bool,
    /// The task that awaits the next response.
    pub waker: Option<Waker>,
}

impl Shared {
    pub fn new(pipeline: Arc<Pipeline>) -> Self {
        let pipeline = RwLock::new(Some(pipeline));
        Self { state: Mutex::default(), changed: Condvar::new(), pipeline }
    }

    /// None once the pipeline is dropped.
    pub fn with_pipeline<T>(&self, prepare: impl FnOnce(&Pipeline) -> T) -> Option<T> {
        self.pipeline.read().unwrap_or_else(PoisonError::into_inner).as_deref().map(prepare)
    }

    /// Waits for those who are using it.
    pub fn drop_pipeline(&self) {
        *self.pipeline.write().unwrap_or_else(PoisonError::into_inner) = None;
    }

    pub fn lock(&self) -> MutexGuard<'_, State> {
        self.state.lock().unwrap_or_else(PoisonError::into_inner)
    }

    /// Changes the state, and wakes whoever may be waiting for that.
    pub fn change(&self, id: ChannelId, change: impl FnOnce(&mut State)) {
        let mut state = self.lock();
        change(&mut state);
        let waker = state.outboxes.get_mut(&id).and_then(|outbox| outbox.waker.take());
        drop(state);
        self.notify();
        waker.into_iter().for_each(Waker::wake);
    }

    pub fn notify(&self) {
        self.changed.notify_all();
    }

    /// Blocks until `attempt` gives something.
    pub fn wait_for<T>(&self, mut attempt: impl FnMut(&mut State) -> Option<T>) -> T {
        let mut state = self.lock();
        loop {
            if let Some(found) = attempt(&mut state) {
                return found;
            }
            state = self.changed.wait(state).unwrap_or_else(PoisonError::into_inner);
        }
    }
}
