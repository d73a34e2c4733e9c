//! Judging: one response for each row of an input.

mod advice;
mod saved;
mod statistics;

use std::path::{Path, PathBuf};

use jet_core::wire::Rejected;
use jet_core::{Error, Setting, phrase};
use jet_engine::{Batching, Engine};
use jet_formats::{
    Destination, ExtraColumns, FileKind, Input, OutputFormat, Review, WriteOptions, unless_dash,
};

use self::advice::Tally;
use self::statistics::Statistics;
use crate::error::{Result, ensure};
use crate::job::Job;
use crate::monitor::{Amount, Summary};
use crate::rows::{JudgedRow, JudgedRows, batching_for};

/// How [`Job::judge`] writes its answers.
#[derive(Clone, Debug, Default)]
#[non_exhaustive]
pub struct JudgeOptions {
    /// By default the output's extension says, or else it is JSON lines.
    pub format: Option<OutputFormat>,
    /// Whether a table starts with the byte-order mark that Excel needs; by default as the input does.
    pub byte_order_mark: bool,
    /// Asks for a table with more about each answer, and with the doubtful rows marked.
    pub review: Option<Review>,
    /// Whether to continue the output that an interrupted run left.
    pub resume: bool,
    /// A file for counts and times, as JSON.
    pub stats: Option<PathBuf>,
    /// Saved responses to the same rows. They are written again, through any profile, and no model is
    /// loaded.
    pub answers: Option<PathBuf>,
    /// The most rows in one batch; by default [`Batching::MAX_REQUESTS`].
    pub batch_requests: Option<usize>,
    /// Whether to prepare no row while the model works, and so take a stream's one at a time.
    pub no_preparation_pipeline: bool,
}

impl Job {
    /// Judges the rows of a file or folder as they are read. An `Err` means that the input itself
    /// failed, or that the job was cancelled, and is the last item.
    pub fn responses<P: AsRef<Path>>(
        &self,
        input: P,
    ) -> Result<impl Iterator<Item = Result<JudgedRow>> + use<P>> {
        let job = self.with_profile_read()?;
        let mut input = job.open(input.as_ref(), |_| {})?;
        let engine = job.engine_for(&mut input)?;
        let end = Amount { bytes: input.length(), rows: job.limit };
        let pass = job.monitor.begin_pass(end, Amount::default());
        let (channel, loader) = (engine.channel(batching_for(&input)), job.image_loader(&input));
        let rows = JudgedRows::of_input(channel, input, loader, false, &job.monitor)?;
        // The pass lasts as long as the iterator.
        Ok(rows.inspect(move |_| _ = &pass))
    }

    /// Judges the rows of a file or folder, and writes each answer or error as it comes. A sidecar
    /// beside the output lets an interrupted run be resumed.
    pub fn judge(
        &self,
        input: impl AsRef<Path>,
        output: impl AsRef<Path>,
        options: &JudgeOptions,
    ) -> Result<Summary> {
        let (path, answers) = (input.as_ref(), options.answers.as_deref());
        let mut job = self.with_profile_read()?;
        let mut output = WriteOptions {
            path: output.as_ref().into(),
            format: options.format,
            has_mark: options.byte_order_mark,
            explains: job.engine.explain,
            extra: ExtraColumns { review: options.review, spans: job.engine.windows.is_some() },
            resume: options.resume,
        };
        ensure!(answers.is_none() || !options.resume, "saved answers cannot be resumed");

        // Files first: a wrong path should not cost a model's download.
        let mut input = job.open(path, |reading| {
            reading.has_windows |= answers.is_some();
            reading.hides_likely_labels = !output.continues_showing_labels();
        })?;
        let loader = job.image_loader(&input);
        let saved = answers.map(|path| saved::rows(&job, path, &mut input, &loader)).transpose()?;
        let responses = saved.iter().flatten().flat_map(|row| &row.outcome);
        output.extra.spans |=
            responses.flat_map(|it| it.answers.values()).any(|it| it.span().is_some());
        let mut outputs = job.outputs(answers.into_iter().chain([path]));
        let mut destination = Destination::claim(&output, &mut input, &loader, &mut outputs)?;
        let stats_file = outputs.atomic(Setting::Stats, &options.stats, FileKind::Statistics)?;
        let statistics = Statistics::new(destination.finished(), &input, stats_file, &job.monitor);

        let ended = match saved {
            Some(rows) => {
                destination.start(|| Ok(None))?;
                let mut rows = rows.into_iter();
                rows.try_for_each(|row| job.write(row, &mut destination, &statistics))
                    .map(|()| None)
            }
            None => {
                job.engine.continues = destination.earlier_engine().or(job.engine.continues);
                let engine = job.engine_for(&mut input)?;
                destination.start(|| engine.typed_fingerprint().map(Some))?;
                statistics.start(&engine, &input, destination.is_resumable());
                let ended = job.write_all(input, &engine, options, &mut destination, &statistics);
                statistics.lock().engine = engine.stats();
                ended
            }
        };
        let mut counts = statistics.lock();
        if ended.is_ok() {
            destination.finish();
        }
        let closed = counts.close(ended.is_err());
        let (time_for_rest, ()) = (ended?, closed?);
        let Summary { rows, failed, .. } = counts.summary();
        if failed > 0 && unless_dash(&output.path).is_some() {
            job.monitor.warn(phrase!("{failed} of {rows} rows failed; the output has the reasons"));
        }
        Ok(Summary { time_for_rest, ..counts.summary() })
    }

    /// A folder's images are left out if its model cannot see them.
    fn engine_for(&self, input: &mut Input) -> Result<Engine> {
        let engine = self.load_engine(input.texts_and_images())?;
        ensure!(
            !self.multimodal || engine.takes_images(),
            format!("{} has no image projector; give one with ", engine.model_id()),
            Setting::MmprojPath,
            ", use a model such as smolvlm-256m, or use `jet judge` for text",
        );
        if !self.admits_images(&engine, input.texts_and_images())? {
            input.leave_out_images();
        }
        Ok(engine)
    }

    /// Returns the time that the rows beyond the job's limit would take.
    fn write_all(
        &self,
        input: Input,
        engine: &Engine,
        options: &JudgeOptions,
        destination: &mut Destination,
        statistics: &Statistics,
    ) -> Result<Option<std::time::Duration>> {
        let done = Amount { bytes: input.bytes_consumed(), rows: destination.finished().rows };
        let pass =
            self.monitor.begin_pass(Amount { bytes: input.length(), rows: self.limit }, done);
        let batching = batching_for(&input)
            .max_requests(options.batch_requests.unwrap_or(Batching::MAX_REQUESTS))
            .prepare_ahead(!options.no_preparation_pipeline);
        let (channel, loader) = (engine.channel(batching), self.image_loader(&input));
        let (with_subjects, mut tally) = (destination.records_subjects(), Tally::default());
        for row in JudgedRows::of_input(channel, input, loader, with_subjects, &self.monitor)? {
            let row = row?;
            row.outcome.iter().for_each(|response| tally.add(response));
            statistics.lock().engine = engine.stats();
            self.write(row, destination, statistics)?;
        }
        for note in tally.notes(engine.is_debiased(), engine.stats()) {
            self.monitor.note(phrase!("Note: ", note));
        }
        Ok(pass.time_for_rest())
    }

    fn write(&self, row: JudgedRow, to: &mut Destination, statistics: &Statistics) -> Result<()> {
        let spell =
            |it: Rejected| Rejected { error: it.error.spelled(self.monitor.spelling), ..it };
        let (outcome, mut written) = (row.outcome.map_err(spell), Ok(()));
        let mut counts = statistics.lock();
        (self.monitor.around_write)(&mut || written = to.write(&row.cells, row.subject, &outcome));
        written.map(|()| counts.count_row(outcome.is_err())).map_err(Error::from)
    }
}
