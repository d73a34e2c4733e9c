//! The run behind `jet judge` and `jet judge-multimodal`.
//!
//! A worker reads and prepares rows while this thread scores the chunk before them and writes it.

mod advice;
mod chunks;
mod destination;
mod in_memory;
mod interrupt;
mod job;
mod report;
mod resume;

use std::io::{self, IsTerminal};
use std::sync::{Arc, Mutex, MutexGuard, PoisonError};

use anyhow::{Context, ensure};
use clap::builder::RangedU64ValueParser;
use indicatif::ProgressBar;
use jet_core::wire::Mode;
use jet_engine::{Engine, EngineConfig, internal};
use jet_formats::{ImageLoader, OutputFormat};

use self::advice::Tally;
use self::chunks::{Chunks, Policy};
use self::destination::{Destination, OutputFlags};
pub use self::in_memory::judge_rows;
use self::job::Job;
use self::report::Report;
use self::resume::Sidecar;
use crate::flags::{EngineFlags, InputFlags, unless_dash};
use crate::input::{Input, image_limits};
use crate::output_file::OutputFile;
use crate::{Outcome, progress};

const BATCH_REQUESTS: usize = 32;

#[derive(clap::Args)]
pub struct JudgingFlags {
    #[command(flatten)]
    input: InputFlags,

    #[command(flatten)]
    output: OutputFlags,

    #[command(flatten)]
    pub engine: EngineFlags,

    /// The most requests that are scored together; only those already waiting are taken
    #[arg(long, value_name = "N", default_value_t = BATCH_REQUESTS, help_heading = "Batching")]
    #[arg(value_parser = RangedU64ValueParser::<usize>::new().range(1..))]
    batch_requests: usize,

    /// Prepare requests on the model's thread, and so take a stream's requests one at a time
    #[arg(long, help_heading = "Batching")]
    no_preparation_pipeline: bool,
}

pub fn run(flags: &JudgingFlags, config: EngineConfig, mode: Mode) -> anyhow::Result<Outcome> {
    // Files first: a wrong path should not cost a model's download.
    let mut input = flags.input.open(mode)?;
    let mut in_use = [flags.input.files_read(), flags.engine.files_read()].concat();
    let mut destination = Destination::claim(&flags.output, &input, flags.input.path(), &in_use)?;
    ensure!(
        !config.explain || flags.output.format() != OutputFormat::Csv,
        "CSV output has no place for --explain; use --output-format jsonl"
    );
    if let Some(output) = unless_dash(&flags.output.output) {
        in_use.extend([output.into(), Sidecar::path(output)]);
    }
    let claim_stats = |path| OutputFile::claim("--stats", path, &in_use);
    let stats_file = flags.output.stats.as_deref().map(claim_stats).transpose()?;
    let finished = destination.finished();
    skip_finished(&mut input, finished.rows)?;

    let loader = ImageLoader::with_folder(&input.folder, image_limits(&config));
    let mut engine = Engine::load(destination.continuing(config))?;
    ensure!(
        mode == Mode::Text || engine.takes_images(),
        "{} has no image projector; give one with --mmproj-path, use a model such as \
         smolvlm-256m, or use `jet judge` for text",
        engine.model_id()
    );
    if destination.holds_old_rows() {
        input.check_start()?;
    }
    destination.start(&engine)?;
    let report = Report::new(engine.stats(), finished, stats_file, destination.is_resumable());
    let report = Arc::new(Mutex::new(report));
    interrupt::watch(Arc::clone(&report));

    let ended = answer_all(flags, input, loader, &mut engine, &mut destination, &report);
    let mut report = lock(&report);
    let closed = report.close(ended.is_err() || interrupt::is_requested());
    ended.and(closed)?;
    let (rows, failed) = (report.all_rows(), report.all_failures());
    if interrupt::is_requested() {
        return Ok(Outcome::Interrupted);
    }
    if failed > 0 && unless_dash(&flags.output.output).is_some() {
        tracing::warn!("{failed} of {rows} rows failed; the output has the reasons");
    }
    Ok(Outcome::from_failures(failed))
}

fn skip_finished(input: &mut Input, rows: u64) -> anyhow::Result<()> {
    for skipped in 0..rows {
        let row = input.rows.next().transpose();
        ensure!(
            row.with_context(|| format!("cannot read {}", input.name))?.is_some(),
            "cannot resume: the output has {rows} rows, but the input has only {skipped}"
        );
    }
    if rows > 0 {
        tracing::info!("Continuing after {rows} finished rows");
    }
    Ok(())
}

fn answer_all(
    flags: &JudgingFlags,
    input: Input,
    loader: ImageLoader,
    engine: &mut Engine,
    destination: &mut Destination,
    report: &Mutex<Report>,
) -> anyhow::Result<()> {
    let Input { mut rows, name, length, .. } = input;
    // Answers that scroll past on the terminal, or an open prompt, must not be drawn over.
    let shares_terminal = unless_dash(&flags.output.output).is_none() && io::stdout().is_terminal();
    let is_typed = flags.input.path().is_none() && io::stdin().is_terminal();
    let bar = if is_typed { ProgressBar::hidden() } else { progress::rows(length) };
    let show_count = || bar.set_message(format!("{} rows", lock(report).all_rows()));
    bar.set_position(rows.bytes_consumed());
    show_count();
    bar.reset_eta();

    let preparer = internal::preparer(engine);
    let jobs = std::iter::from_fn(move || {
        let row = rows.next()?;
        Some(match row.map(|row| Job::prepare(row, rows.bytes_consumed(), &preparer, &loader)) {
            Ok((job, size)) => (Ok(job), size),
            Err(cause) => (Err(cause), 1),
        })
    });
    let policy = Policy {
        max_items: flags.batch_requests,
        is_stream: length.is_none(),
        in_background: !flags.no_preparation_pipeline,
    };
    let mut chunks = Chunks::new(Box::new(jobs), policy)?;

    let mut tally = Tally::default();
    while let Some(chunk) = chunks.next(interrupt::is_requested) {
        let mut read_error = None;
        let jobs = chunk.into_iter().filter_map(|job| job.map_err(|e| read_error = Some(e)).ok());
        let answered = job::decide(engine, jobs.collect());
        lock(report).engine = engine.stats();
        if interrupt::is_requested() {
            // These rows may hold errors that only the interruption caused.
            break;
        }
        for (origin, outcome) in answered {
            let mut report = lock(report);
            let mut write = || destination.write(&origin.cells, &outcome);
            if shares_terminal { progress::suspend(write) } else { write() }?;
            report.count_row(outcome.is_err());
            outcome.iter().for_each(|response| tally.add(response));
            bar.set_position(origin.bytes_consumed);
        }
        show_count();
        read_error.map_or(Ok(()), Err).with_context(|| format!("cannot read {name}"))?;
    }
    for note in tally.notes(internal::is_debiased(engine), internal::thoughts(engine)) {
        tracing::info!("Note: {note}");
    }
    Ok(())
}

fn lock(report: &Mutex<Report>) -> MutexGuard<'_, Report> {
    report.lock().unwrap_or_else(PoisonError::into_inner)
}
