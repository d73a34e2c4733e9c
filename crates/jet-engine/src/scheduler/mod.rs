//! The one scheduler. Every caller has a channel, and one thread takes the channels in turn.
//!
//! `queue` decides what runs next and knows nothing of models or threads. `shared` puts it behind a
//! lock, `serving` runs what it hands out on the `worker`, and `channel` is what callers hold.
//!
//! A request of many questions, or of many windows, takes a turn for each part. Cancelling is noticed
//! before each question is prepared and before each pass, but a shared batch runs to its end.

mod batching;
mod channel;
mod queue;
mod serving;
mod shared;
mod work;
mod worker;

pub use batching::Batching;
pub(crate) use channel::open as open_channel;
pub use channel::{Canceller, Responses, Submitter};
pub(crate) use worker::Worker;
