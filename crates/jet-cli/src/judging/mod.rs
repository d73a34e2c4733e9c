//! The run behind `jet judge` and `jet judge-multimodal`.
//!
//! One thread reads and submits rows, the engine's scores them, and this one writes the answers.

mod advice;
mod answers;
mod images;
mod in_memory;
mod interrupt;
mod reissuing;
mod report;

use std::io::{self, IsTerminal};
use std::path::PathBuf;
use std::sync::{Arc, Mutex, MutexGuard, PoisonError};

use anyhow::ensure;
use clap::builder::RangedU64ValueParser;
use jet_core::wire::Mode;
use jet_core::{ImageLimits, Setting};
use jet_engine::{Batching, Engine};
use jet_formats::{Destination, FileKind, ImageLoader, Input};
use serde_json::Value;

use self::advice::Tally;
use self::answers::Answer;
pub use self::answers::Answers;
pub use self::images::{admit_images, load_engine};
pub use self::in_memory::judge_rows;
use self::reissuing::reissue;
use self::report::Report;
use crate::flags::{EngineFlags, ImageFlags, InputFlags, MODEL_RUN_FLAGS, OutputFlags};
use crate::meter::{Extent, Meter};
use crate::outcome::Outcome;
use crate::progress;

#[derive(clap::Args)]
pub struct JudgingFlags {
    #[command(flatten)]
    input: InputFlags,

    /// The JSONL that `jet judge` wrote for the same rows, to write again as a table or through a
    /// profile; then no model is loaded
    #[arg(long, value_name = "FILE", help_heading = "Input")]
    #[arg(conflicts_with_all = MODEL_RUN_FLAGS, conflicts_with = "resume")]
    answers: Option<PathBuf>,

    #[command(flatten)]
    output: OutputFlags,

    #[command(flatten)]
    engine: EngineFlags,

    /// The most requests that are scored together; only those already waiting are taken
    #[arg(long, value_name = "N", default_value_t = Batching::MAX_REQUESTS, help_heading = "Batching")]
    #[arg(value_parser = RangedU64ValueParser::<usize>::new().range(1..))]
    batch_requests: usize,

    /// Prepare no request while the model works, and so take a stream's requests one at a time
    #[arg(long, help_heading = "Batching")]
    no_preparation_pipeline: bool,
}

/// With `images`, the rows themselves may name images.
pub fn run(flags: &JudgingFlags, images: Option<&ImageFlags>) -> anyhow::Result<Outcome> {
    // Files first: a wrong path should not cost a model's download.
    let mode = images.map_or(Mode::Text, |_| Mode::Multimodal);
    let mut input = flags.input.open_with(&flags.input.input, |options| {
        flags.engine.prepare_reading(options)?;
        options.mode = mode;
        options.has_windows |= flags.answers.is_some();
        options.hides_likely_labels =
            !flags.output.options(false, false).continues_showing_labels();
        Ok(())
    })?;
    let mut config = match images {
        Some(images) => images.apply(flags.engine.vision_config()),
        None => flags.engine.config_for(input.texts_and_images()),
    };
    let limits = ImageLimits { max_images: config.max_images, max_bytes: config.max_image_bytes };
    let loader = ImageLoader::with_folder(input.folder(), limits);
    let saved = flags
        .answers
        .as_ref()
        .map(|path| reissue(path, &mut input, &loader, &config))
        .transpose()?;
    let mut responses = saved.iter().flatten().flat_map(|(.., outcome)| outcome);
    let has_spans = responses.any(|it| it.answers.values().any(|answer| answer.span().is_some()));
    let output = flags.output.options(config.explain, has_spans || flags.engine.has_windows());
    let mut in_use = [flags.input.files_read(), flags.engine.files_read()].concat();
    in_use.extend(flags.answers.clone());
    let mut outputs = flags.output.overwrite.outputs(in_use, input.options.limit);
    let mut destination = Destination::claim(&output, &mut input, &loader, &mut outputs)?;
    let claim_stats = |path| outputs.atomic(Setting::Stats, path, FileKind::Statistics);
    let stats_file = flags.output.stats.as_deref().map(claim_stats).transpose()?;
    let mut report = Report::new(destination.finished(), input.skipped_lines(), stats_file);
    if let Some(saved) = saved {
        destination.start(|| Ok(Value::Null))?;
        for (cells, subject, outcome) in saved {
            destination.write(&cells, subject, &outcome)?;
            report.count_row(outcome.is_err());
        }
        destination.finish();
        report.close(false)?;
        return Ok(conclude(flags, &report));
    }
    let report = Arc::new(Mutex::new(report));
    interrupt::watch(&report);

    if let Some(fingerprint) = destination.earlier_engine() {
        config = config.continuing(fingerprint);
    }
    let engine = load_engine(config, input.texts_and_images())?;
    ensure!(
        images.is_none() || engine.takes_images(),
        "{} has no image projector; give one with --mmproj-path, use a model such as \
         smolvlm-256m, or use `jet judge` for text",
        engine.model_id()
    );
    if !admit_images(&engine, input.texts_and_images())? {
        input.leave_out_images();
    }
    destination.start(|| engine.fingerprint())?;
    lock(&report).start(engine.stats(), destination.is_resumable());
    lock(&report).skipped_files = input.skipped_files();

    let ended = answer_all(flags, input, loader, &engine, &mut destination, &report);
    let mut report = lock(&report);
    report.engine = engine.stats();
    let has_stopped_early = ended.is_err() || interrupt::is_requested();
    if !has_stopped_early {
        destination.finish();
    }
    let closed = report.close(has_stopped_early);
    ended.and(closed)?;
    Ok(if interrupt::is_requested() { Outcome::Interrupted } else { conclude(flags, &report) })
}

fn conclude(flags: &JudgingFlags, report: &Report) -> Outcome {
    let (rows, failed) = (report.all_rows(), report.all_failures());
    if failed > 0 && !flags.output.is_stdout() {
        tracing::warn!("{failed} of {rows} rows failed; the output has the reasons");
    }
    Outcome::from_failures(failed)
}

fn answer_all(
    flags: &JudgingFlags,
    input: Input,
    loader: ImageLoader,
    engine: &Engine,
    destination: &mut Destination,
    report: &Mutex<Report>,
) -> anyhow::Result<()> {
    // Answers that scroll past on the terminal, or an open prompt, must not be drawn over.
    let shares_terminal = flags.output.is_stdout() && io::stdout().is_terminal();
    let extent = Extent { bytes: input.length(), rows: input.options.limit };
    let meter = match flags.input.is_typed() {
        true => Meter::hidden(),
        false => Meter::start(extent, destination.finished().rows, input.bytes_consumed())?,
    };

    // A file's batches do not depend on timing, so a rerun gives the same bytes.
    let batching = if extent.bytes.is_some() { Batching::full() } else { Batching::eager() }
        .max_requests(flags.batch_requests)
        .prepare_ahead(!flags.no_preparation_pipeline);
    let answers =
        Answers::of_input(engine.channel(batching), input, loader, destination.records_subjects())?;
    meter.follow(answers.canceller());
    interrupt::cancels(answers.canceller());

    let mut tally = Tally::default();
    for answer in answers {
        let Answer { outcome, cells, subject, bytes_consumed } = answer?;
        let mut report = lock(report);
        let mut write = || destination.write(&cells, subject, &outcome);
        if shares_terminal { progress::suspend(write) } else { write() }?;
        report.count_row(outcome.is_err());
        report.engine = engine.stats();
        outcome.iter().for_each(|response| tally.add(response));
        meter.show(report.all_rows(), bytes_consumed);
    }
    meter.sum_up_trial();
    for note in tally.notes(engine.is_debiased(), engine.stats()) {
        tracing::info!("Note: {note}");
    }
    Ok(())
}

fn lock(report: &Mutex<Report>) -> MutexGuard<'_, Report> {
    report.lock().unwrap_or_else(PoisonError::into_inner)
}
