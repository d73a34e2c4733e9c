//! One row on its way through the model.

use jet_core::wire::{Envelope, Rejected};
use jet_engine::internal::{self, Prepared, Preparer};
use jet_engine::{Engine, Error, ErrorCode, Response};
use jet_formats::{ImageLoader, Row};
use serde_json::Value;

use super::chunks::CHUNK_TOKENS;
use super::interrupt;
use crate::input::load_images;

/// Text that only passes through still takes memory, so a mebibyte of it fills a chunk.
const CARRIED_BYTES_PER_TOKEN: usize = (1 << 20) / CHUNK_TOKENS;

pub struct Job {
    origin: Origin,
    work: Result<Prepared, Rejected>,
}

/// What an answer needs of its row.
pub struct Origin {
    line: u64,
    request_id: Option<Value>,
    pub cells: Vec<String>,
    /// How far into the input the row ends.
    pub bytes_consumed: u64,
}

impl Origin {
    fn reject(&self, error: Error) -> Rejected {
        let error = error.at(format_args!("line {}", self.line));
        Rejected { request_id: self.request_id.clone(), error }
    }
}

impl Job {
    /// Loads images, renders and tokenises. Returns the job with its share of a chunk.
    pub fn prepare(
        row: Row,
        bytes_consumed: u64,
        preparer: &Preparer,
        loader: &ImageLoader,
    ) -> (Self, usize) {
        let (request_id, has_images) = match &row.content {
            Ok(envelope) => (envelope.request.request_id.clone(), !envelope.images.is_empty()),
            Err(rejected) => (rejected.request_id.clone(), false),
        };
        let origin = Origin { line: row.line, request_id, cells: row.cells, bytes_consumed };
        let work = row.content.and_then(|Envelope { request, images, .. }| {
            load_images(loader, &images)
                .and_then(|images| preparer.prepare(&request, &images))
                .map_err(|error| origin.reject(error))
        });
        let id_bytes = origin.request_id.as_ref().and_then(Value::as_str).map_or(0, str::len);
        let carried_bytes = id_bytes + origin.cells.iter().map(String::len).sum::<usize>();
        let size = match &work {
            // A decoded image is far larger than its tokens suggest.
            Ok(_) if has_images => CHUNK_TOKENS,
            Ok(prepared) => prepared.tokens(),
            Err(_) => 1,
        };
        (Self { origin, work }, size + carried_bytes / CARRIED_BYTES_PER_TOKEN)
    }
}

/// Scores the jobs as one tree. The results are in the jobs' order.
pub fn decide(engine: &mut Engine, jobs: Vec<Job>) -> Vec<(Origin, Result<Response, Rejected>)> {
    let mut ready = Vec::new();
    let rows: Vec<_> =
        jobs.into_iter().map(|job| (job.origin, job.work.map(|work| ready.push(work)))).collect();
    let mut answers =
        internal::decide_prepared(engine, ready, &interrupt::is_requested).into_iter();
    let unanswered = || Err(Error::new(ErrorCode::InferenceFailed, "the engine gave no answer"));
    let answer = |(origin, was_ready): (Origin, Result<(), Rejected>)| {
        let outcome = was_ready.and_then(|()| {
            answers.next().unwrap_or_else(unanswered).map_err(|error| origin.reject(error))
        });
        (origin, outcome)
    };
    rows.into_iter().map(answer).collect()
}
