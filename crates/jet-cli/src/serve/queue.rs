//! The bounded queue, and the worker that scores what waits in it.

use std::collections::VecDeque;
use std::num::NonZeroU16;
use std::sync::{Arc, Condvar, Mutex, MutexGuard, PoisonError};

use axum::http::StatusCode;
use jet_engine::internal::{self, Prepared};
use jet_engine::{Engine, Response};
use serde::Serialize;
use serde_json::Value;
use tokio::sync::{OwnedSemaphorePermit, Semaphore, oneshot};

use super::refusal::Refusal;

/// Requests are merged up to this many tokens. All of a batch is answered at its end, so a larger
/// one would make its first clients wait longer than the sharing saves.
const MERGED_TOKENS: usize = 4096;

/// Closed when the client has gone.
pub type Reply = oneshot::Sender<Result<Response, Refusal>>;

pub struct Job {
    pub prepared: Prepared,
    pub client: Client,
}

pub struct Client {
    pub request_id: Option<Value>,
    pub reply: Reply,
    pub place: OwnedSemaphorePermit,
}

/// What the health route reports.
#[derive(Clone, Copy, Default, Serialize)]
pub struct Counts {
    /// Requests that are being read, waiting or being scored.
    in_progress: usize,
    waiting: usize,
    batches: u64,
    answered: u64,
    /// Requests whose client left after they were queued.
    abandoned: u64,
}

pub struct Queue {
    size: NonZeroU16,
    places: Arc<Semaphore>,
    state: Mutex<State>,
    changed: Condvar,
}

#[derive(Default)]
struct State {
    waiting: VecDeque<Job>,
    is_closed: bool,
    counts: Counts,
}

impl State {
    fn drop_abandoned(&mut self) {
        let before = self.waiting.len();
        self.waiting.retain(|job| !job.client.reply.is_closed());
        self.counts.abandoned += (before - self.waiting.len()) as u64;
    }
}

impl Queue {
    pub fn new(size: NonZeroU16) -> Self {
        let places = Arc::new(Semaphore::new(size.get().into()));
        Self { size, places, state: Mutex::default(), changed: Condvar::new() }
    }

    /// A place is taken before the body is read, so the queue's size also bounds memory.
    pub fn take_place(&self) -> Result<OwnedSemaphorePermit, Refusal> {
        self.state().drop_abandoned();
        Arc::clone(&self.places).try_acquire_owned().map_err(|_| {
            let message =
                format!("the queue is full (--max-queue is {}); try again shortly", self.size);
            Refusal::new(StatusCode::TOO_MANY_REQUESTS, "rate_limit_error", message)
        })
    }

    pub fn push(&self, job: Job) {
        self.state().waiting.push_back(job);
        self.changed.notify_one();
    }

    pub fn counts(&self) -> Counts {
        let mut state = self.state();
        state.drop_abandoned();
        let in_progress = usize::from(self.size.get()) - self.places.available_permits();
        Counts { in_progress, waiting: state.waiting.len(), ..state.counts }
    }

    /// Waits until no request is in progress.
    pub async fn drained(&self) {
        let _ = self.places.acquire_many(self.size.get().into()).await;
    }

    /// Lets [`Self::work`] return when the guard is dropped, by a panic too.
    pub fn close_on_drop(self: &Arc<Self>) -> Closer {
        Closer(Arc::clone(self))
    }

    /// Scores batches until the queue is closed.
    pub fn work(&self, engine: &mut Engine) {
        while let Some(batch) = self.next_batch() {
            let (prepared, clients): (Vec<_>, Vec<_>) =
                batch.into_iter().map(|job| (job.prepared, job.client)).unzip();
            let all_have_gone = || clients.iter().all(|client| client.reply.is_closed());
            let results = internal::decide_prepared(engine, prepared, &all_have_gone);

            let mut state = self.state();
            for (Client { request_id, reply, place }, result) in clients.into_iter().zip(results) {
                // Freed first, so that the client's next request finds the place.
                drop(place);
                match reply.send(result.map_err(|error| Refusal::of_request(error, request_id))) {
                    Ok(()) => state.counts.answered += 1,
                    Err(_) => state.counts.abandoned += 1,
                }
            }
        }
    }

    fn next_batch(&self) -> Option<Vec<Job>> {
        let waited = self.changed.wait_while(self.state(), |state| {
            state.drop_abandoned();
            state.waiting.is_empty() && !state.is_closed
        });
        let mut state = waited.unwrap_or_else(PoisonError::into_inner);
        let mut batch = vec![state.waiting.pop_front()?];
        let mut tokens = batch[0].prepared.tokens();
        while let Some(job) =
            state.waiting.pop_front_if(|job| tokens + job.prepared.tokens() <= MERGED_TOKENS)
        {
            tokens += job.prepared.tokens();
            batch.push(job);
        }
        state.counts.batches += 1;
        Some(batch)
    }

    fn state(&self) -> MutexGuard<'_, State> {
        self.state.lock().unwrap_or_else(PoisonError::into_inner)
    }
}

pub struct Closer(Arc<Queue>);

impl Drop for Closer {
    fn drop(&mut self) {
        self.0.state().is_closed = true;
        self.0.changed.notify_one();
    }
}
