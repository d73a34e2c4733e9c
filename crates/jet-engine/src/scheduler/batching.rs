//! How a channel's requests are gathered into batches.

/// How a [channel](crate::Engine::channel)'s requests are gathered into batches. A batch is full at
/// about 2,000 tokens, at one image, or at `max_requests`.
#[derive(Debug, Clone, Copy)]
pub struct Batching {
    pub(super) waits_until_full: bool,
    pub(super) max_requests: usize,
    pub(super) prepares_ahead: bool,
}

impl Batching {
    /// The default of [`max_requests`](Self::max_requests).
    pub const MAX_REQUESTS: usize = 32;

    /// Whatever is waiting when the model is free is a batch. This suits requests that arrive over
    /// time.
    pub fn eager() -> Self {
        Self { waits_until_full: false, max_requests: Self::MAX_REQUESTS, prepares_ahead: true }
    }

    /// A batch waits until it is full, flushed, or its submitter is dropped. Batches then do not
    /// depend on timing, so a channel that has its engine to itself rounds alike in every run.
    pub fn full() -> Self {
        Self { waits_until_full: true, ..Self::eager() }
    }

    /// The most requests in one batch.
    #[must_use]
    pub fn max_requests(self, max_requests: usize) -> Self {
        Self { max_requests, ..self }
    }

    /// Whether [`wait_for_room`](crate::Submitter::wait_for_room) lets the next batch be prepared
    /// while the model works, as it does by default.
    #[must_use]
    pub fn prepare_ahead(self, prepares_ahead: bool) -> Self {
        Self { prepares_ahead, ..self }
    }
}
