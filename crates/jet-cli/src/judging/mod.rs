//! The run behind `jet judge` and `jet judge-multimodal`.
//!
//! One thread reads and submits rows, the engine's scores them, and this one writes the answers.

mod advice;
mod answers;
mod in_memory;
mod interrupt;
mod report;

use std::io::{self, IsTerminal};
use std::sync::{Arc, Mutex, MutexGuard, PoisonError};

use anyhow::ensure;
use clap::builder::RangedU64ValueParser;
use indicatif::ProgressBar;
use jet_core::wire::Mode;
use jet_core::{ImageLimits, Setting};
use jet_engine::{Batching, Engine, EngineConfig};
use jet_formats::{Destination, ImageLoader, Input, OutputFile};

use self::advice::Tally;
use self::answers::{Answer, Answers};
pub use self::in_memory::judge_rows;
use self::report::Report;
use crate::flags::{EngineFlags, InputFlags, OutputFlags};
use crate::outcome::Outcome;
use crate::progress;

#[derive(clap::Args)]
pub struct JudgingFlags {
    #[command(flatten)]
    input: InputFlags,

    #[command(flatten)]
    output: OutputFlags,

    #[command(flatten)]
    pub engine: EngineFlags,

    /// The most requests that are scored together; only those already waiting are taken
    #[arg(long, value_name = "N", default_value_t = Batching::MAX_REQUESTS, help_heading = "Batching")]
    #[arg(value_parser = RangedU64ValueParser::<usize>::new().range(1..))]
    batch_requests: usize,

    /// Prepare no request while the model works, and so take a stream's requests one at a time
    #[arg(long, help_heading = "Batching")]
    no_preparation_pipeline: bool,
}

/// Rows may have images if there are limits for them.
pub fn run(
    flags: &JudgingFlags,
    mut config: EngineConfig,
    images: Option<ImageLimits>,
) -> anyhow::Result<Outcome> {
    // Files first: a wrong path should not cost a model's download.
    let mut input = flags.input.open(images.map_or(Mode::Text, |_| Mode::Multimodal))?;
    let output = flags.output.options(config.explain);
    let mut in_use = [flags.input.files_read(), flags.engine.files_read()].concat();
    let mut destination = Destination::claim(&output, &mut input, &in_use)?;
    in_use.extend(destination.files_written());
    let claim_stats = |path| OutputFile::claim(Setting::Stats, path, &in_use);
    let stats_file = flags.output.stats.as_deref().map(claim_stats).transpose()?;
    let report = Report::new(destination.finished(), input.rows.skipped(), stats_file);
    let report = Arc::new(Mutex::new(report));
    interrupt::watch(&report);

    if let Some(fingerprint) = destination.earlier_engine() {
        config = config.continuing(fingerprint);
    }
    let engine = Engine::load(config)?;
    ensure!(
        images.is_none() || engine.takes_images(),
        "{} has no image projector; give one with --mmproj-path, use a model such as \
         smolvlm-256m, or use `jet judge` for text",
        engine.model_id()
    );
    destination.start(&mut input, || engine.fingerprint())?;
    lock(&report).start(engine.stats(), destination.is_resumable());

    let limits = images.unwrap_or(ImageLimits { max_images: 0, max_bytes: 0 });
    let loader = ImageLoader::with_folder(input.folder(), limits);
    let ended = answer_all(flags, input, loader, &engine, &mut destination, &report);
    let mut report = lock(&report);
    report.engine = engine.stats();
    let closed = report.close(ended.is_err() || interrupt::is_requested());
    ended.and(closed)?;
    let (rows, failed) = (report.all_rows(), report.all_failures());
    if interrupt::is_requested() {
        return Ok(Outcome::Interrupted);
    }
    if failed > 0 && !flags.output.is_stdout() {
        tracing::warn!("{failed} of {rows} rows failed; the output has the reasons");
    }
    Ok(Outcome::from_failures(failed))
}

fn answer_all(
    flags: &JudgingFlags,
    mut input: Input,
    loader: ImageLoader,
    engine: &Engine,
    destination: &mut Destination,
    report: &Mutex<Report>,
) -> anyhow::Result<()> {
    // Answers that scroll past on the terminal, or an open prompt, must not be drawn over.
    let shares_terminal = flags.output.is_stdout() && io::stdout().is_terminal();
    let bar =
        if flags.input.is_typed() { ProgressBar::hidden() } else { progress::rows(input.length) };
    let show = |rows: u64, bytes_consumed| {
        bar.set_position(bytes_consumed);
        bar.set_message(format!("{rows} rows"));
    };
    show(destination.finished().rows, input.rows.bytes_consumed());
    bar.reset_eta();

    // A file's batches do not depend on timing, so a rerun gives the same bytes.
    let batching = if input.length.is_some() { Batching::full() } else { Batching::eager() }
        .max_requests(flags.batch_requests)
        .prepare_ahead(!flags.no_preparation_pipeline);
    let rows = std::iter::from_fn(move || {
        Some(input.next()?.map(|row| (row, input.rows.bytes_consumed())))
    });
    let answers = Answers::start(engine.channel(batching), rows, loader)?;
    interrupt::cancels(answers.canceller());

    let mut tally = Tally::default();
    for answer in answers {
        let Answer { outcome, cells, bytes_consumed } = answer?;
        let mut report = lock(report);
        let mut write = || destination.write(&cells, &outcome);
        if shares_terminal { progress::suspend(write) } else { write() }?;
        report.count_row(outcome.is_err());
        report.engine = engine.stats();
        outcome.iter().for_each(|response| tally.add(response));
        show(report.all_rows(), bytes_consumed);
    }
    for note in tally.notes(engine.is_debiased(), engine.stats()) {
        tracing::info!("Note: {note}");
    }
    Ok(())
}

fn lock(report: &Mutex<Report>) -> MutexGuard<'_, Report> {
    report.lock().unwrap_or_else(PoisonError::into_inner)
}
