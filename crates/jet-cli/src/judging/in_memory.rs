//! Judging rows that have already been read, for the commands that measure answers.

use std::io;

use jet_core::hidden::Observing;
use jet_core::wire::Rejected;
use jet_engine::{Batching, Engine, Response};
use jet_formats::{ImageLoader, Row};

use super::answers::Answers;
use crate::meter::{Extent, Meter};

/// Gives one outcome for each row, in order, as they are scored. With `observing`, the responses hold
/// that in place of answers.
pub fn judge_rows<Rows: ExactSizeIterator<Item = Row> + Send + 'static>(
    engine: &Engine,
    rows: Rows,
    loader: ImageLoader,
    observing: Option<Observing>,
) -> io::Result<impl Iterator<Item = io::Result<Result<Response, Rejected>>> + use<Rows>> {
    let meter = Meter::start(Extent { bytes: None, rows: Some(rows.len() as u64) }, 0, 0)?;
    let rows = rows.map(|row| Ok((row, 0)));
    // As `jet judge` batches a file, so that the answers are the same.
    let (mut submitter, responses) = engine.channel(Batching::full());
    observing.into_iter().for_each(|observing| submitter.observe(observing));
    let answers = Answers::start((submitter, responses), rows, loader, false)?;
    Ok(answers.zip(1..).map(move |(answer, rows)| {
        meter.show(rows, 0);
        answer.map(|answer| answer.outcome)
    }))
}
