//! The two ends of a caller's channel to the model.

use std::future::poll_fn;
use std::sync::Arc;
use std::task::Poll;

use derive_more::Debug;
use jet_core::{Error, Image, Request, Response};

use super::queue::ChannelId;
use super::shared::{Outbox, Shared, State};
use super::work::Work;
use super::{Batching, Worker};
use crate::respond::Output;
use crate::route::Route;

/// Sends requests to an engine. Each call that submits gives exactly one item of [`Responses`],
/// unless the channel is cancelled first. Dropping it says that no more will come. It does not keep
/// the model loaded.
#[derive(Debug)]
#[debug("Submitter {{ .. }}")]
pub struct Submitter {
    channel: Canceller,
    route: Route,
}

/// The results of a channel's requests, in the order in which they were submitted.
///
/// The iterator blocks, and ends once the submitter is dropped and all is answered, or the channel
/// is cancelled. Dropping it cancels the channel. It keeps the model loaded.
#[derive(Debug)]
#[debug("Responses {{ .. }}")]
pub struct Responses<T = Response> {
    channel: Canceller,
    part: fn(Output) -> T,
    _worker: Arc<Worker>,
}

/// Cancels a channel from any thread.
#[derive(Debug, Clone)]
#[debug("Canceller {{ .. }}")]
pub struct Canceller {
    shared: Arc<Shared>,
    id: ChannelId,
}

/// `part` takes what the caller wants of each request's output.
pub(crate) fn open<T>(
    worker: Arc<Worker>,
    batching: Batching,
    route: Route,
    part: fn(Output) -> T,
) -> (Submitter, Responses<T>) {
    let mut state = worker.shared.lock();
    let id = state.queue.open(batching);
    state.outboxes.insert(id, Outbox::default());
    drop(state);
    let channel = Canceller { shared: worker.shared.clone(), id };
    let submitter = Submitter { channel: channel.clone(), route };
    (submitter, Responses { channel, part, _worker: worker })
}

impl Submitter {
    /// Checks and tokenises the request on this thread, and queues it. It never waits for the model.
    pub fn submit(&mut self, request: &Request) {
        self.submit_multimodal(request, &[]);
    }

    /// The same for a request about images.
    pub fn submit_multimodal(&mut self, request: &Request, images: &[Image]) {
        let stop = || self.channel.is_cancelled();
        let begin = |it: &_| Work::begin(it, request, images, &self.route, &stop);
        // Without a pipeline there is no engine, and every channel is cancelled.
        if let Some(work) = self.channel.shared.with_pipeline(begin) {
            self.push(work);
        }
    }

    /// Gives an error its place among the responses, for an input that could not become a request.
    pub fn submit_error(&mut self, error: Error) {
        self.push(Err(error));
    }

    /// Lets the requests so far be scored, though their batch is not full.
    pub fn flush(&mut self) {
        self.channel.change(|state, id| state.queue.flush(id));
    }

    /// Blocks while two batches' responses have not been taken, which bounds the memory of an endless
    /// input. Another thread must be taking them. Returns false if the channel is cancelled.
    pub fn wait_for_room(&self) -> bool {
        let Canceller { shared, id } = &self.channel;
        shared.wait_for(|State { queue, .. }| (!queue.is_full(*id)).then(|| queue.is_open(*id)))
    }

    pub(crate) fn has_room(&self) -> bool {
        !self.channel.shared.lock().queue.is_full(self.channel.id)
    }

    fn push(&self, request: Result<Work, Error>) {
        self.channel.change(|State { queue, outboxes, .. }, id| match request {
            Err(error) if queue.bypass(id) => {
                outboxes.entry(id).and_modify(|outbox| outbox.responses.push_back(Err(error)));
            }
            request => queue.push(id, request.unwrap_or_else(|error| Work::Finished(Err(error)))),
        });
    }
}

impl Drop for Submitter {
    fn drop(&mut self) {
        self.channel.change(|state, id| {
            state.queue.flush(id);
            state.outboxes.entry(id).and_modify(|outbox| outbox.is_complete = true);
        });
    }
}

impl<T> Responses<T> {
    /// The iterator's `next`, for async code on any runtime.
    pub async fn next_async(&mut self) -> Option<Result<T, Error>> {
        let Canceller { shared, id } = &self.channel;
        let next = poll_fn(|context| {
            let mut state = shared.lock();
            let waker = Some(context.waker().clone());
            state.outboxes.entry(*id).and_modify(|outbox| outbox.waker = waker);
            take(&mut state, *id).map_or(Poll::Pending, Poll::Ready)
        });
        next.await.inspect(|_| shared.notify()).map(|output| output.map(self.part))
    }

    /// A handle that cancels this channel while another thread waits on it.
    pub fn canceller(&self) -> Canceller {
        self.channel.clone()
    }
}

impl<T> Iterator for Responses<T> {
    type Item = Result<T, Error>;

    fn next(&mut self) -> Option<Self::Item> {
        let Canceller { shared, id } = &self.channel;
        let output = shared.wait_for(|state| take(state, *id))?;
        shared.notify();
        Some(output.map(self.part))
    }
}

/// The next response or the end, unless the caller has to wait.
fn take(state: &mut State, id: ChannelId) -> Option<Option<Result<Output, Error>>> {
    let State { queue, outboxes, .. } = state;
    let Outbox { responses, is_complete, .. } = outboxes.get_mut(&id)?;
    let response = responses.pop_front().inspect(|_| queue.count_taken(id));
    let has_ended = !queue.is_open(id) || (*is_complete && !queue.has_work(id));
    (response.is_some() || has_ended).then_some(response)
}

impl<T> Drop for Responses<T> {
    fn drop(&mut self) {
        self.channel.cancel();
        self.channel.shared.lock().outboxes.remove(&self.channel.id);
    }
}

impl Canceller {
    /// Drops the requests that have no response yet, and any that are submitted later. The model
    /// stops after its current pass, or after its current batch if other channels share that.
    pub fn cancel(&self) {
        self.change(|state, id| state.queue.close(id));
    }

    /// How much text the channel's windows have passed, which tells the progress inside a request.
    #[doc(hidden)]
    pub fn bytes_read_in_windows(&self) -> u64 {
        self.shared.lock().outboxes.get(&self.id).map_or(0, |outbox| outbox.bytes_read_in_windows)
    }

    fn is_cancelled(&self) -> bool {
        !self.shared.lock().queue.is_open(self.id)
    }

    fn change(&self, change: impl FnOnce(&mut State, ChannelId)) {
        self.shared.change(self.id, |state| change(state, self.id));
    }
}
