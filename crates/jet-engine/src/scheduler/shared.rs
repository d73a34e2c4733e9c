//! What the callers' threads and the worker share.

use std::collections::{HashMap, VecDeque};
use std::sync::{Arc, Condvar, Mutex, MutexGuard, PoisonError, RwLock};
use std::task::Waker;

use jet_core::Error;

use super::queue::{ChannelId, Queue};
use super::work::Work;
use crate::prepare::Preparer;
use crate::respond::Output;
use crate::stats::Totals;

pub(super) struct Shared {
    state: Mutex<State>,
    changed: Condvar,
    /// It holds the model, so the worker takes it away at the end. A submitter may well outlive
    /// `main`, on a thread that waits for input, and Metal aborts on an exit with a model loaded.
    preparer: RwLock<Option<Arc<Preparer>>>,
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
    pub fn new(preparer: Arc<Preparer>) -> Self {
        let preparer = RwLock::new(Some(preparer));
        Self { state: Mutex::default(), changed: Condvar::new(), preparer }
    }

    /// None once the preparer is dropped.
    pub fn with_preparer<T>(&self, prepare: impl FnOnce(&Arc<Preparer>) -> T) -> Option<T> {
        self.preparer.read().unwrap_or_else(PoisonError::into_inner).as_ref().map(prepare)
    }

    /// Waits for those who are using it.
    pub fn drop_preparer(&self) {
        *self.preparer.write().unwrap_or_else(PoisonError::into_inner) = None;
    }

    pub fn lock(&self) -> MutexGuard<'_, State> {
        self.state.lock().unwrap_or_else(PoisonError::into_inner)
    }

    /// Changes the state, and wakes whoever may be waiting for that.
    pub fn change<T>(&self, id: ChannelId, change: impl FnOnce(&mut State) -> T) -> T {
        let mut state = self.lock();
        let result = change(&mut state);
        let waker = state.outboxes.get_mut(&id).and_then(|outbox| outbox.waker.take());
        drop(state);
        self.notify();
        waker.into_iter().for_each(Waker::wake);
        result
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
