//! Submits rows to the engine from a thread, and pairs each response with its row.

use std::sync::mpsc::{self, Receiver, Sender};
use std::thread::{self, JoinHandle};
use std::{io, panic};

use jet_core::prompt::TOKENISING_STACK_BYTES;
use jet_core::wire::{Envelope, Rejected};
use jet_engine::{Canceller, Error, Response, Responses, Submitter};
use jet_formats::{ImageLoader, Input, Row, Subject};
use serde_json::Value;

use super::interrupt;
use crate::messages::as_flag;

/// Text that only passes through still takes memory, so this much of it ends a batch.
const MOST_CARRIED_BYTES: usize = 1 << 20;

/// The rows' answers in order. An `Err` means that the input itself failed, and is the last item.
pub struct Answers {
    responses: Responses,
    origins: Receiver<Origin>,
    reader: Option<JoinHandle<io::Result<()>>>,
}

pub struct Answer {
    pub outcome: Result<Response, Rejected>,
    pub cells: Vec<String>,
    /// The default unless subjects were asked for.
    pub subject: Subject,
    /// How far into the input the row ends.
    pub bytes_consumed: u64,
}

/// What an answer needs of its row.
struct Origin {
    /// `None` for a row that was refused as it was read, whose error names its place already.
    place: Option<String>,
    request_id: Option<Value>,
    cells: Vec<String>,
    subject: Subject,
    bytes_consumed: u64,
}

impl Answers {
    /// Each row comes with how far into the input it ends.
    pub fn start(
        (submitter, responses): (Submitter, Responses),
        rows: impl Iterator<Item = io::Result<(Row, u64)>> + Send + 'static,
        loader: ImageLoader,
        with_subjects: bool,
    ) -> io::Result<Self> {
        let (sender, origins) = mpsc::channel();
        let reader =
            thread::Builder::new().name("prepare".into()).stack_size(TOKENISING_STACK_BYTES);
        let reader =
            reader.spawn(move || submit_all(rows, &loader, with_subjects, submitter, &sender))?;
        Ok(Self { responses, origins, reader: Some(reader) })
    }

    pub fn of_input(
        channel: (Submitter, Responses),
        mut input: Input,
        loader: ImageLoader,
        with_subjects: bool,
    ) -> io::Result<Self> {
        let rows = std::iter::from_fn(move || {
            Some(input.next()?.map(|row| (row, input.bytes_consumed())))
        });
        Self::start(channel, rows, loader, with_subjects)
    }

    pub fn canceller(&self) -> Canceller {
        self.responses.canceller()
    }
}

impl Iterator for Answers {
    type Item = io::Result<Answer>;

    fn next(&mut self) -> Option<Self::Item> {
        let Some(result) = self.responses.next() else {
            // After Ctrl-C the reader may still be waiting for input.
            let reader = self.reader.take().filter(|_| !interrupt::is_requested())?;
            // A reader that died must not pass for the end of the input.
            return reader
                .join()
                .unwrap_or_else(|cause| panic::resume_unwind(cause))
                .err()
                .map(Err);
        };
        let Origin { place, request_id, cells, subject, bytes_consumed } =
            self.origins.recv().ok()?;
        let outcome = result.map_err(|error| {
            let error = place.into_iter().fold(error, Error::at);
            Rejected { request_id, error: error.spelled(as_flag) }
        });
        Some(Ok(Answer { outcome, cells, subject, bytes_consumed }))
    }
}

fn submit_all(
    mut rows: impl Iterator<Item = io::Result<(Row, u64)>>,
    loader: &ImageLoader,
    with_subjects: bool,
    mut submitter: Submitter,
    origins: &Sender<Origin>,
) -> io::Result<()> {
    let mut carried_bytes = 0;
    while submitter.wait_for_room() {
        let Some((row, bytes_consumed)) = rows.next().transpose()? else { break };
        let (place, request_id) = (row.content.is_ok().then(|| row.place()), row.request_id());
        let Row { content, cells, .. } = row;
        carried_bytes += request_id.as_ref().and_then(Value::as_str).map_or(0, str::len);
        carried_bytes += cells.iter().map(String::len).sum::<usize>();
        let mut subject = Subject::default();
        let loaded = content.map_err(|rejected| rejected.error).and_then(
            |Envelope { request, images, .. }| {
                let images = loader.load(&images);
                if with_subjects {
                    subject = Subject::new(&request, images.as_deref().ok());
                }
                Ok((request, images?))
            },
        );
        if origins.send(Origin { place, request_id, cells, subject, bytes_consumed }).is_err() {
            break;
        }
        match loaded {
            Ok((request, images)) => submitter.submit_multimodal(&request, &images),
            Err(error) => submitter.submit_error(error),
        }
        if carried_bytes >= MOST_CARRIED_BYTES {
            carried_bytes = 0;
            submitter.flush();
        }
    }
    Ok(())
}
