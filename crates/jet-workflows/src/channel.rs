//! The two ends that the row loop holds, whatever lies between them.

use jet_core::{Image, Request};
use jet_engine::{Responses, Submitter};

use crate::error::Result;
use crate::monitor::Monitor;

/// Each submission gives one of the responses, in order. Dropping those cancels the rest.
pub(crate) struct Channel<T> {
    pub submitter: Box<dyn Submit>,
    pub responses: Box<dyn Iterator<Item = Result<T>> + Send>,
}

/// As [`Submitter`] does.
pub(crate) trait Submit: Send {
    /// An error only takes its place among the responses.
    fn submit(&mut self, request: Result<(Request, Vec<Image>)>);
    fn flush(&mut self) {}
    fn wait_for_room(&self) -> bool;
}

impl<T: 'static> Channel<T> {
    pub fn of_engine((submitter, responses): (Submitter, Responses<T>), monitor: &Monitor) -> Self {
        monitor.follow(responses.canceller());
        Self { submitter: Box::new(submitter), responses: Box::new(responses) }
    }
}

impl Submit for Submitter {
    fn submit(&mut self, request: Result<(Request, Vec<Image>)>) {
        match request {
            Ok((request, images)) => self.submit_multimodal(&request, &images),
            Err(error) => self.submit_error(error),
        }
    }

    fn flush(&mut self) {
        Submitter::flush(self);
    }

    fn wait_for_room(&self) -> bool {
        Submitter::wait_for_room(self)
    }
}
