//! The one row loop. A thread reads and submits rows, the engine's thread scores them, and the
//! caller's gets each result with its row.

use std::sync::mpsc::{self, Receiver, Sender};
use std::thread::{self, JoinHandle};
use std::{io, iter, panic};

use jet_core::prompt::TOKENISING_STACK_BYTES;
use jet_core::wire::{Envelope, Rejected};
use jet_core::{Setting, failure, phrase};
use jet_engine::{Batching, Error, ErrorCode, Response, Responses, Submitter};
use jet_formats::{ImageLoader, Input, Row, Subject};
use serde_json::Value;

use crate::answerer::Answerer;
use crate::channel::{Channel, Submit};
use crate::error::Result;
use crate::heads::Heads;
use crate::job::Job;
use crate::monitor::{Amount, Monitor};
use crate::shortcuts::Tokens;

/// Text that only passes through still takes memory, so this much of it ends a batch.
const MOST_CARRIED_BYTES: usize = 1 << 20;
/// The few rows that heads pass on should still fill a pass of the model.
const MOST_ROWS_FOR_HEADS: usize = 256;

/// A row with what became of it.
#[derive(Debug)]
#[non_exhaustive]
pub struct JudgedRow<T = Response> {
    /// The response, or why this row has none.
    pub outcome: std::result::Result<T, Rejected>,
    /// The row as it was read: a table's cells, or else its text.
    pub cells: Vec<String>,
    /// Checksums of what the row asked, if they were wanted for an output's sidecar.
    pub(crate) subject: Subject,
    pub(crate) place: Place,
}

/// Where a row stands in its input.
#[derive(Debug, Default)]
pub(crate) struct Place {
    /// If the input's rows are files, or lie inside them.
    pub file: Option<String>,
    /// None for a whole file.
    pub line: Option<u64>,
    pub is_blank: bool,
}

/// The rows in order. An `Err` means that the input itself or a server failed, or that the run was
/// cancelled, and is the last item.
pub(crate) struct JudgedRows<T = Response> {
    responses: Box<dyn Iterator<Item = Result<T>> + Send>,
    origins: Receiver<Origin<T>>,
    reader: Option<JoinHandle<io::Result<()>>>,
    monitor: Monitor,
}

/// What a result needs of its row.
struct Origin<T> {
    /// `None` for a row that was refused as it was read, whose error names its place already.
    name: Option<String>,
    place: Place,
    request_id: Option<Value>,
    cells: Vec<String>,
    subject: Subject,
    bytes_consumed: u64,
    tokens: Tokens,
    /// A result that is known already. An error holds its place among the engine's.
    known: Option<T>,
}

/// How many responses there have been, and how many of them are marked.
#[derive(Clone, Copy, Default)]
pub(crate) struct Marks {
    pub rows: u64,
    by_heads: u64,
    truncated: u64,
}

impl Marks {
    pub fn add(&mut self, response: &Response) {
        self.rows += 1;
        self.by_heads += u64::from(!response.answered_by.is_model());
        self.truncated += u64::from(response.truncated);
    }

    pub fn head_share(self) -> f64 {
        self.by_heads as f64 / self.rows.max(1) as f64
    }

    pub fn sum_up(self, monitor: &Monitor) {
        let Self { rows, by_heads, truncated } = self;
        if by_heads > 0 {
            monitor.note(format!("A head answered {by_heads} of {rows} rows"));
        }
        if truncated > 0 {
            monitor.note(phrase!(Setting::MaxStateTokens, " cut {truncated} of {rows} rows"));
        }
    }
}

/// A file's batches do not depend on timing, so a rerun gives the same bytes. A stream's writer may be
/// waiting for its answers.
pub(crate) fn batching_for(input: &Input, heads: &Heads, most: Option<usize>) -> Batching {
    let usual = if heads.cascade.is_some() { MOST_ROWS_FOR_HEADS } else { Batching::MAX_REQUESTS };
    let batching = if input.length().is_some() { Batching::full() } else { Batching::eager() };
    batching.max_requests(most.unwrap_or(usual))
}

impl Job {
    /// Judges an input as it is read. `with_subjects` is for an output that has a sidecar.
    pub(crate) fn judge_input(
        &self,
        answerer: &Answerer,
        heads: &Heads,
        batching: Batching,
        mut input: Input,
        with_subjects: bool,
    ) -> Result<JudgedRows> {
        let (loader, heads) = (self.image_loader(&input), heads.clone());
        let failure = input.options.sample.and_then(|_| input.has_more().err());
        self.monitor.count_sampled_from(input.rows_sampled_from().unwrap_or(0));
        let rows =
            iter::from_fn(move || Some(input.next()?.map(|row| (row, input.bytes_consumed()))));
        let channel = answerer.channel(batching, heads.cascade.clone(), &self.monitor);
        let rows = failure.into_iter().map(Err).chain(rows);
        let known = move |envelope: &Envelope| heads.known.get(envelope);
        JudgedRows::start(channel, rows, known, loader, with_subjects, &self.monitor)
    }
}

/// Takes a known number of rows through one of an engine's channels, as one pass. `take` gets
/// each row's index with what the channel gives: a response, or hidden states.
pub(crate) fn run_rows<T: Send + 'static>(
    channel: (Submitter, Responses<T>),
    rows: impl ExactSizeIterator<Item = io::Result<Row>> + Send + 'static,
    loader: &ImageLoader,
    monitor: &Monitor,
    mut take: impl FnMut(usize, Result<T>) -> Result<()>,
) -> Result<()> {
    let end = Amount { bytes: None, rows: Some(rows.len() as u64) };
    let _pass = monitor.begin_pass(end, Amount::default());
    JudgedRows::start(
        Channel::of_engine(channel, monitor),
        rows.map(|row| Ok((row?, 0))),
        |_| None,
        loader.clone(),
        false,
        monitor,
    )?
    .enumerate()
    .try_for_each(|(index, row)| take(index, row?.outcome.map_err(|it| it.error)))
}

impl<T: Send + 'static> JudgedRows<T> {
    /// Each row comes with how far into the input it ends.
    fn start(
        Channel { submitter, responses }: Channel<T>,
        rows: impl Iterator<Item = io::Result<(Row, u64)>> + Send + 'static,
        known: impl Fn(&Envelope) -> Option<T> + Send + 'static,
        loader: ImageLoader,
        with_subjects: bool,
        monitor: &Monitor,
    ) -> Result<Self> {
        let (sender, origins) = mpsc::channel();
        let reader =
            thread::Builder::new().name("prepare".into()).stack_size(TOKENISING_STACK_BYTES);
        let reader = reader
            .spawn(move || submit_all(rows, known, &loader, with_subjects, submitter, &sender))?;
        Ok(Self { responses, origins, reader: Some(reader), monitor: monitor.clone() })
    }
}

impl<T: 'static> Iterator for JudgedRows<T> {
    type Item = Result<JudgedRow<T>>;

    fn next(&mut self) -> Option<Self::Item> {
        let Some(result) = self.responses.next() else {
            let reader = self.reader.take()?;
            // After a cancellation the reader may still be waiting for input.
            if let Err(cancelled) = self.monitor.check_cancelled() {
                return Some(Err(cancelled));
            }
            // A reader that died must not pass for the end of the input.
            let read = reader.join().unwrap_or_else(|cause| panic::resume_unwind(cause));
            return read.err().map(|cause| Err(cause.into()));
        };
        if result.as_ref().is_err_and(|error| error.code() == ErrorCode::ModelUnavailable) {
            (self.responses, self.reader) = (Box::new(iter::empty()), None);
            return result.err().map(Err);
        }
        let Origin { name, place, request_id, cells, subject, bytes_consumed, tokens, known } =
            self.origins.recv().ok()?;
        self.monitor.count_row(bytes_consumed, tokens);
        let result = known.map_or(result, Ok);
        let placed = result.map_err(|error| name.into_iter().fold(error, Error::at));
        let outcome = placed.map_err(|error| Rejected { request_id, error });
        Some(Ok(JudgedRow { outcome, cells, subject, place }))
    }
}

fn submit_all<T>(
    mut rows: impl Iterator<Item = io::Result<(Row, u64)>>,
    known: impl Fn(&Envelope) -> Option<T>,
    loader: &ImageLoader,
    with_subjects: bool,
    mut submitter: Box<dyn Submit>,
    origins: &Sender<Origin<T>>,
) -> io::Result<()> {
    let mut carried_bytes = 0;
    while submitter.wait_for_room() {
        let Some((row, bytes_consumed)) = rows.next().transpose()? else { break };
        let (name, request_id) = (row.content.is_ok().then(|| row.place()), row.request_id());
        let Row { content, cells, line, file, line_in_file, is_blank, .. } = row;
        let place =
            Place { line: if file.is_some() { line_in_file } else { Some(line) }, file, is_blank };
        carried_bytes += request_id.as_ref().and_then(Value::as_str).map_or(0, str::len);
        carried_bytes += cells.iter().map(String::len).sum::<usize>();
        let tokens = content.as_ref().map(|it| Tokens::of(&it.request)).unwrap_or_default();
        let known = content.as_ref().ok().and_then(&known);
        let is_known = known.is_some();
        let loaded = content.map(|envelope| (envelope.request, loader.load(&envelope.images)));
        let subject = match &loaded {
            Ok((request, images)) if with_subjects => Subject::new(request, images.as_deref().ok()),
            _ => Subject::default(),
        };
        if origins
            .send(Origin { name, place, request_id, cells, subject, bytes_consumed, tokens, known })
            .is_err()
        {
            break;
        }
        submitter.submit(match loaded {
            _ if is_known => Err(failure!(Cancelled, "it has been answered")),
            Ok((request, images)) => images.map(|images| (request, images)),
            Err(Rejected { error, .. }) => Err(error),
        });
        if carried_bytes >= MOST_CARRIED_BYTES {
            carried_bytes = 0;
            submitter.flush();
        }
    }
    Ok(())
}
