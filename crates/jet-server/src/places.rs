//! Bounds the requests in progress, and counts how they end.

use std::num::NonZeroU16;
use std::sync::Arc;
use std::sync::atomic::{AtomicU64, Ordering};

use jet_core::{Setting, phrase};
use tokio::sync::{OwnedSemaphorePermit, Semaphore};

use crate::refusal::Refusal;

pub struct Places {
    size: NonZeroU16,
    free: Arc<Semaphore>,
    answered: AtomicU64,
    abandoned: AtomicU64,
}

impl Places {
    pub fn new(size: NonZeroU16) -> Self {
        let free = Arc::new(Semaphore::new(size.get().into()));
        Self { size, free, answered: 0.into(), abandoned: 0.into() }
    }

    /// For a request whose body is whole, so that a stalled upload keeps nobody out.
    pub fn take(&self) -> Result<OwnedSemaphorePermit, Refusal> {
        Arc::clone(&self.free).try_acquire_owned().map_err(|_| {
            let size = self.size;
            let message =
                phrase!("the queue is full (", Setting::MaxQueue, " is {size}); try again shortly");
            Refusal::busy(message)
        })
    }

    /// Awaits the engine's result, and counts it. If this is dropped first, the client has left.
    pub async fn count<T, E>(&self, result: impl Future<Output = Result<T, E>>) -> Result<T, E> {
        let mut ending = CountOnDrop(Some(&self.abandoned));
        let result = result.await;
        ending.0 = result.is_ok().then_some(&self.answered);
        result
    }

    /// Requests that are being parsed, waiting or being scored.
    pub fn in_progress(&self) -> usize {
        usize::from(self.size.get()) - self.free.available_permits()
    }

    pub fn answered(&self) -> u64 {
        self.answered.load(Ordering::Relaxed)
    }

    /// Requests whose client left after they were queued.
    pub fn abandoned(&self) -> u64 {
        self.abandoned.load(Ordering::Relaxed)
    }

    /// Waits until no request is in progress.
    pub async fn drained(&self) {
        let _ = self.free.acquire_many(self.size.get().into()).await;
    }
}

struct CountOnDrop<'a>(Option<&'a AtomicU64>);

impl Drop for CountOnDrop<'_> {
    fn drop(&mut self) {
        if let Some(count) = self.0 {
            count.fetch_add(1, Ordering::Relaxed);
        }
    }
}
