//! Bounds the requests in progress, and counts how they end.

use std::num::NonZeroU16;
use std::sync::Arc;
use std::sync::atomic::{AtomicU64, Ordering};

use jet_core::{Setting, phrase};
use scopeguard::{ScopeGuard, guard};
use tokio::sync::{OwnedSemaphorePermit, Semaphore};

use crate::error::HttpError;

pub struct Queue {
    size: NonZeroU16,
    free: Arc<Semaphore>,
    pub answered: AtomicU64,
    /// Requests whose client left after they were queued.
    pub abandoned: AtomicU64,
}

impl Queue {
    pub fn new(size: NonZeroU16) -> Self {
        let free = Arc::new(Semaphore::new(size.get().into()));
        Self { size, free, answered: 0.into(), abandoned: 0.into() }
    }

    /// Admits a request. Its body has arrived by then, so a stalled upload takes no place.
    pub fn admit(&self) -> Result<OwnedSemaphorePermit, HttpError> {
        Arc::clone(&self.free).try_acquire_owned().map_err(|_| {
            let size = self.size;
            let message =
                phrase!("the queue is full (", Setting::MaxQueue, " is {size}); try again shortly");
            HttpError::busy(message)
        })
    }

    /// Awaits the engine's result, and counts it. If this is dropped first, the client has left.
    pub async fn count<T, E>(&self, result: impl Future<Output = Result<T, E>>) -> Result<T, E> {
        let abandoned = guard((), |()| _ = self.abandoned.fetch_add(1, Ordering::Relaxed));
        let result = result.await;
        ScopeGuard::into_inner(abandoned);
        result.inspect(|_| _ = self.answered.fetch_add(1, Ordering::Relaxed))
    }

    /// Requests that are being parsed, waiting or being scored.
    pub fn in_progress(&self) -> usize {
        usize::from(self.size.get()) - self.free.available_permits()
    }

    /// Waits until no request is in progress.
    pub async fn drained(&self) {
        let _ = self.free.acquire_many(self.size.get().into()).await;
    }
}
