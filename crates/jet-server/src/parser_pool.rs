//! The threads that decompress, parse and tokenise.

use std::sync::Arc;

use axum::http::{HeaderMap, header};
use jet_core::{Error, failure};
use tokio::sync::Semaphore;

/// Each may hold a decoded image, so they are few.
const THREADS_FOR_EACH_KIND: usize = 2;
pub const THREADS: usize = 2 * THREADS_FOR_EACH_KIND;

/// About a batch of text.
const LARGEST_SHORT_BODY: usize = 8 << 10;

/// Short bodies have threads of their own, so that they never wait while long ones are read.
pub struct ParserPool {
    for_short: Arc<Semaphore>,
    for_long: Arc<Semaphore>,
}

impl ParserPool {
    pub fn new() -> Self {
        let threads = || Arc::new(Semaphore::new(THREADS_FOR_EACH_KIND));
        Self { for_short: threads(), for_long: threads() }
    }

    /// Calls `read` with the headers and the body, on a thread. If this is dropped while it waits
    /// for one, `read` is never called.
    pub async fn run<T: Send + 'static>(
        &self,
        headers: HeaderMap,
        body: Vec<u8>,
        read: impl FnOnce(&HeaderMap, Vec<u8>) -> T + Send + 'static,
    ) -> Result<T, Error> {
        let is_short =
            body.len() <= LARGEST_SHORT_BODY && !headers.contains_key(header::CONTENT_ENCODING);
        let threads = if is_short { &self.for_short } else { &self.for_long };
        let thread = threads.clone().acquire_owned().await;
        let reading = tokio::task::spawn_blocking(move || {
            let _thread = thread;
            read(&headers, body)
        });
        reading.await.map_err(|_| internal_error())
    }
}

pub fn internal_error() -> Error {
    failure!(InferenceFailed, "the request was lost to a fault in Jet")
}
