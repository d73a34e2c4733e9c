//! The thread that owns the model.

use std::sync::Arc;
use std::thread::{Builder, JoinHandle};

use jet_core::prompt::TOKENISING_STACK_BYTES;
use jet_core::{Error, failure};

use super::serving::Serving;
use super::shared::Shared;
use crate::Stats;
use crate::pipeline::Pipeline;
use crate::scorer::Scorer;

/// Dropping it stops the thread, and waits until that has freed the model.
pub(crate) struct Worker {
    pub(super) shared: Arc<Shared>,
    thread: Option<JoinHandle<()>>,
}

impl Worker {
    pub fn start(pipeline: Arc<Pipeline>) -> Result<Self, Error> {
        let scorer = Scorer::new(pipeline.clone())?;
        let shared = Arc::new(Shared::new(pipeline.clone()));
        let serving = Serving { shared: shared.clone(), pipeline };
        let thread = Builder::new().name("jet-model".into()).stack_size(TOKENISING_STACK_BYTES);
        match thread.spawn(move || serving.run(scorer)) {
            Ok(thread) => Ok(Self { shared, thread: Some(thread) }),
            Err(cause) => {
                Err(failure!(InferenceFailed, "cannot start the model's thread: {cause}"))
            }
        }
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
        self.shared.drop_pipeline();
    }
}
