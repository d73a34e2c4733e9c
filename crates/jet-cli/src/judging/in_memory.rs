//! Judging rows that have already been read, for the commands that measure answers.

use jet_core::wire::Rejected;
use jet_engine::{Engine, EngineConfig, Response, internal};
use jet_formats::{ImageLoader, Row};

use super::chunks::{Chunks, Policy};
use super::job::{self, Job};
use crate::progress;

/// The default of `--batch-requests`, so that the answers equal those of `jet judge`.
const POLICY: Policy =
    Policy { max_items: super::BATCH_REQUESTS, is_stream: false, in_background: true };

/// Loads the model, and gives one outcome for each row, in order, as they are scored.
pub fn judge_rows(
    rows: Vec<Row>,
    loader: ImageLoader,
    config: EngineConfig,
) -> anyhow::Result<impl Iterator<Item = Result<Response, Rejected>>> {
    let mut engine = Engine::load(config)?;
    let preparer = internal::preparer(&engine);
    let bar = progress::rows(Some(rows.len() as u64));
    let jobs = rows.into_iter().map(move |row| Job::prepare(row, 0, &preparer, &loader));
    let mut chunks = Chunks::new(Box::new(jobs), POLICY)?;
    let answered = std::iter::from_fn(move || {
        bar.set_message(format!("{} rows", bar.position()));
        let answered = job::decide(&mut engine, chunks.next(|| false)?);
        bar.inc(answered.len() as u64);
        Some(answered)
    });
    Ok(answered.flatten().map(|(_, outcome)| outcome))
}
