//! The thread that owns the model.

use std::sync::Arc;
use std::thread::{self, JoinHandle};

use jet_core::prompt::TOKENISING_STACK_BYTES;
use jet_core::{Error, failure};

use super::serving;
use super::shared::Shared;
use crate::Stats;
use crate::prepare::Preparer;
use crate::respond::Responder;
use crate::scorer::Scorer;

/// Dropping it stops the thread, and waits until that has freed the model.
pub(crate) struct Worker {
    pub(super) shared: Arc<Shared>,
    thread: Option<JoinHandle<()>>,
}

impl Worker {
    pub fn start(
        scorer: Scorer,
        preparer: Arc<Preparer>,
        responder: Arc<Responder>,
    ) -> Result<Self, Error> {
        let shared = Arc::new(Shared::new(preparer));
        let theirs = shared.clone();
        let thread =
            thread::Builder::new().name("jet-model".into()).stack_size(TOKENISING_STACK_BYTES);
        let thread =
            thread.spawn(move || serving::run(&theirs, scorer, &responder)).map_err(|cause| {
                failure!(InferenceFailed, "cannot start the model's thread: {cause}")
            })?;
        Ok(Self { shared, thread: Some(thread) })
    }

    pub fn stats(&self) -> Stats {
        let state = self.shared.lock();
        Stats { requests_waiting: state.queue.waiting() as u64, ..state.totals.stats() }
    }
}

impl Drop for Worker {
    fn drop(&mut self) {
        self.shared.lock().is_shut_down = true;
        self.shared.notify();
        self.thread.take().map(JoinHandle::join);
        self.shared.drop_preparer();
    }
}
