//! Receives bodies, within limits of time and memory, before they get a place in the queue.

use std::num::NonZeroU16;
use std::time::Duration;

use axum::body::Body;
use axum::http::StatusCode;
use futures_util::StreamExt;
use jet_core::wire::MAX_LINE_BYTES;
use tokio::sync::{Semaphore, SemaphorePermit, watch};
use tokio::time::{sleep, timeout};

use crate::body::{damaged, too_large};
use crate::error::HttpError;

const UPLOAD_TIME: Duration = Duration::from_secs(60);
const LONGEST_SILENCE: Duration = Duration::from_secs(15);
/// Memory is counted in blocks. A body's first is free, so large bodies cannot keep small ones out.
const BLOCK_BYTES: usize = 64 << 10;

pub struct Uploads {
    free_blocks: Semaphore,
    is_closed: watch::Sender<bool>,
}

impl Uploads {
    /// Bodies on their way may take as much memory as a full queue's.
    pub fn new(max_queue: NonZeroU16) -> Self {
        let blocks = usize::from(max_queue.get()) * (MAX_LINE_BYTES / BLOCK_BYTES);
        Self { free_blocks: Semaphore::new(blocks), is_closed: watch::Sender::new(false) }
    }

    pub async fn receive(&self, body: Body) -> Result<Vec<u8>, HttpError> {
        let mut held = Some((Vec::new(), Vec::<SemaphorePermit>::new()));
        let mut length = 0_usize;
        self.read_to_end(body, |chunk| {
            length = length.saturating_add(chunk.len());
            let kept = held.take().filter(|_| length <= MAX_LINE_BYTES);
            held = kept.and_then(|(mut bytes, mut blocks)| {
                while blocks.len() < length / BLOCK_BYTES {
                    blocks.push(self.free_blocks.try_acquire().ok()?);
                }
                bytes.extend_from_slice(chunk);
                Some((bytes, blocks))
            });
        })
        .await?;
        match held {
            Some((bytes, _)) => Ok(bytes),
            None if length > MAX_LINE_BYTES => Err(too_large()),
            None => {
                let message = "too many large bodies are arriving at once; try again shortly";
                Err(HttpError::busy(message))
            }
        }
    }

    /// Reads a body that will not be used. Closing a connection with unread data resets it, and the
    /// client would see that instead of the refusal.
    pub async fn discard(&self, body: Body) {
        let _ = self.read_to_end(body, |_| {}).await;
    }

    /// Refuses the bodies that have not arrived.
    pub fn close(&self) {
        self.is_closed.send_replace(true);
    }

    async fn read_to_end(&self, body: Body, mut keep: impl FnMut(&[u8])) -> Result<(), HttpError> {
        let reading = async {
            let mut chunks = body.into_data_stream();
            let silent = |_| late(&format!("stopped for {} s", LONGEST_SILENCE.as_secs()));
            while let Some(chunk) = timeout(LONGEST_SILENCE, chunks.next()).await.map_err(silent)? {
                keep(&chunk.map_err(|cause| damaged("HTTP", cause))?);
            }
            Ok(())
        };
        let mut is_closed = self.is_closed.subscribe();
        tokio::select! {
            read = reading => read,
            () = sleep(UPLOAD_TIME) => {
                Err(late(&format!("did not arrive within {} s", UPLOAD_TIME.as_secs())))
            }
            _ = is_closed.wait_for(|&it| it) => Err(late("had not arrived when the server stopped")),
        }
    }
}

fn late(what: &str) -> HttpError {
    HttpError::new(StatusCode::REQUEST_TIMEOUT, "timeout_error", format!("the body {what}"))
}
