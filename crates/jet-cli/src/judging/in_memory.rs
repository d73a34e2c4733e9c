//! Judging rows that have already been read, for the commands that measure answers.

use std::io;

use jet_core::wire::Rejected;
use jet_engine::{Batching, Engine, EngineConfig, Response};
use jet_formats::{ImageLoader, Row};

use super::answers::Answers;
use crate::progress;

/// Loads the model, and gives one outcome for each row, in order, as they are scored.
pub fn judge_rows(
    rows: Vec<Row>,
    loader: ImageLoader,
    config: EngineConfig,
) -> anyhow::Result<impl Iterator<Item = io::Result<Result<Response, Rejected>>>> {
    let engine = Engine::load(config)?;
    let bar = progress::rows(Some(rows.len() as u64));
    bar.set_message("0 rows");
    let rows = rows.into_iter().map(|row| Ok((row, 0)));
    // As `jet judge` batches a file, so that the answers are the same.
    let answers = Answers::start(&engine, Batching::full(), rows, loader)?;
    Ok(answers.map(move |answer| {
        bar.inc(1);
        bar.set_message(format!("{} rows", bar.position()));
        answer.map(|answer| answer.outcome)
    }))
}
