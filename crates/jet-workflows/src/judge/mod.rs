//! Judging: one response for each row of an input.

mod advice;
mod output;
mod saved;

use std::path::{Path, PathBuf};
use std::time::Duration;

use jet_core::{Setting, phrase};
use jet_engine::Stats;
use jet_formats::{
    Destination, ExtraColumns, FileKind, Input, OutputFile, OutputFormat, Outputs, Review,
    WriteOptions, is_dash, reads_documents,
};

use self::advice::Tally;
use self::output::{Output, SharedOutput};
use crate::agreement::{Agreement, Teaching};
use crate::answerer::Answerer;
use crate::error::{Result, ensure};
use crate::heads::Heads;
use crate::inputs::{can_be_reread, reread};
use crate::job::Job;
use crate::monitor::{Amount, Summary};
use crate::rows::{JudgedRow, Marks, batching_for};

/// How [`Job::judge`] writes its answers.
#[derive(Clone, Debug, Default)]
#[non_exhaustive]
pub struct JudgeOptions {
    /// By default the output's extension says, or else it is JSON lines.
    pub output_format: Option<OutputFormat>,
    /// Whether a table starts with the byte-order mark that Excel needs; by default as the input does.
    pub output_bom: bool,
    /// Asks for a table with more about each answer, and with the doubtful rows marked.
    pub review: Option<Review>,
    /// Whether to continue the output that an interrupted run left.
    pub resume: bool,
    /// A file for counts and times, as JSON.
    pub stats: Option<PathBuf>,
    /// Saved responses to the same rows. They are written again, through any profile, and no model is
    /// loaded.
    pub answers: Option<PathBuf>,
    /// Lets heads answer most of a large file or folder.
    pub agreement: Option<Agreement>,
    /// The most rows in one batch; by default 32, or 256 where heads answer first.
    pub batch_requests: Option<usize>,
    /// Whether to prepare no row while the model works, and so take a stream's one at a time.
    pub no_preparation_pipeline: bool,
}

impl Job {
    /// Judges the rows of a file or folder as they are read. An `Err` means that the input itself or a
    /// server failed, or that the job was cancelled, and is the last item.
    pub fn responses<P: AsRef<Path>>(
        &self,
        input: P,
    ) -> Result<impl Iterator<Item = Result<JudgedRow>> + use<P>> {
        let job = self.for_input(input.as_ref())?;
        let mut input = job.open(input.as_ref(), |_| {})?;
        let answerer = job.answerer_for(&mut input)?;
        let end = Amount { bytes: input.length(), rows: job.limit };
        let pass = job.monitor.begin_pass(end, Amount::default());
        let heads = job.saved_heads(None);
        let rows =
            job.judge_input(&answerer, &heads, batching_for(&input, &heads, None), input, false)?;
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
        let mut job = self.for_input(path)?;
        let mut writing = WriteOptions {
            path: output.as_ref().into(),
            format: options.output_format,
            has_mark: options.output_bom,
            explains: job.engine.explain,
            extra: ExtraColumns {
                review: options.review,
                spans: job.engine.windows.is_some(),
                answered_by: options.agreement.is_some()
                    || job.engine.profile.iter().any(|it| it.cascade.is_some()),
                truncated: job.engine.max_state_tokens.is_some(),
            },
            resume: options.resume,
            agreement: options.agreement.as_ref().map(|it| (it.share, job.engine.seed)),
        };
        ensure!(answers.is_none() || options.agreement.is_none(), "saved answers need no head");
        ensure!(answers.is_none() || !options.resume, "saved answers cannot be resumed");

        // Files first: a wrong path should not cost a model's download.
        let mut input = job.open(path, |reading| {
            reading.takes_any_length |= answers.is_some();
            reading.hides_likely_labels = !writing.continues_showing_labels();
            let earlier = answers.or(writing.has_begun().then_some(&writing.path));
            reading.reads_documents = earlier.is_none_or(|earlier| reads_documents(path, earlier));
        })?;
        let loader = job.image_loader(&input);
        let saved = answers.map(|path| saved::rows(&job, path, &mut input, &loader)).transpose()?;
        for response in saved.iter().flatten().flat_map(|row| &row.outcome) {
            writing.extra.spans |= response.answers.values().any(|it| it.span().is_some());
            writing.extra.answered_by |= !response.answered_by.is_model();
            writing.extra.truncated |= response.truncated;
        }
        let mut outputs = job.outputs_apart_from(answers.into_iter().chain([path]));
        let claim = |agreement| Teaching::claim(&job, agreement, None, &[path], &mut outputs);
        let mut teaching = options.agreement.as_ref().map(claim).transpose()?;
        let output = SharedOutput::new(Output {
            destination: Destination::claim(&writing, &mut input, &loader, &mut outputs)?,
            stats_file: outputs.claim_atomic(
                Setting::Stats,
                &options.stats,
                FileKind::Statistics,
            )?,
            engine: Stats::default(),
            marks: Marks::default(),
            skipped_lines: input.skipped_lines(),
            skipped_files: None,
            can_offer_resume: false,
            monitor: job.monitor.clone(),
        });

        let sample_path = output.lock().destination.sample_path().filter(|_| teaching.is_some());
        let mut unread_files = 0;
        let ended = if let Some(rows) = saved {
            output.lock().destination.start(None)?;
            rows.into_iter().try_for_each(|row| output.lock().write(row)).map(|()| None)
        } else {
            job.engine.continues = output.lock().destination.engine().or(job.engine.continues);
            let answerer = job.answerer_for(&mut input)?;
            output.start(&answerer, &input)?;
            unread_files = input.unread_files();
            if teaching.is_none() && output.lock().destination.earlier.rows == 0 {
                let suits_heads = can_be_reread(path) && input.texts_and_images().1 == 0;
                job.offer(suits_heads, job.questions.as_ref().is_some_and(|it| it.len() == 1));
            }
            let ended = teaching.as_mut().map_or_else(
                || Ok(job.saved_heads(None)),
                |it| {
                    job.teach(
                        it,
                        &answerer,
                        (path, &mut input),
                        sample_path.as_deref(),
                        &mut outputs,
                    )
                },
            );
            output.lock().engine = answerer.stats();
            let ended =
                ended.and_then(|heads| job.write_all(input, (&answerer, &heads), options, &output));
            output.lock().engine = answerer.stats();
            ended
        };
        let mut output = output.lock();
        let ended = ended.and_then(|rest| Ok(output.destination.finish().map(|()| rest)?));
        let closed = output.close(ended.is_err());
        let (time_for_rest, ()) = (ended?, closed?);
        output.marks.sum_up(&job.monitor);
        let Destination { earlier, rows, failed, .. } = output.destination;
        let (rows, failed) = (earlier.rows + rows, earlier.failed + failed);
        teaching.into_iter().try_for_each(|it| it.save(&job, failed))?;
        sample_path.into_iter().for_each(|path| _ = std::fs::remove_file(path));
        if failed > 0 && !is_dash(&writing.path) {
            job.monitor.warn(phrase!("{failed} of {rows} rows failed; the output has the reasons"));
        }
        Ok(Summary { rows, judged: output.marks.rows, failed, unread_files, time_for_rest })
    }

    /// A folder's images are left out if its model cannot see them.
    fn answerer_for(&self, input: &mut Input) -> Result<Answerer> {
        let answerer = self.answerer(input.texts_and_images())?;
        ensure!(
            !self.multimodal || answerer.takes_images(),
            format!("{} has no image projector; give one with ", answerer.model_id()),
            Setting::MmprojPath,
            ", use a model such as smolvlm-256m, or use `jet judge` for text",
        );
        if !self.admits_images(&answerer, input.texts_and_images())? {
            input.leave_out_images();
        }
        Ok(answerer)
    }

    /// A resumed run teaches the same heads again, from what the first one kept at `sample_path`.
    fn teach(
        &self,
        teaching: &mut Teaching,
        answerer: &Answerer,
        (path, input): (&Path, &mut Input),
        sample_path: Option<&Path>,
        outputs: &mut Outputs,
    ) -> Result<Heads> {
        if !teaching.saves_profile() && (input.is_at_limit() || !input.has_more()?) {
            return Ok(Heads::default());
        }
        let claim = |path| outputs.claim_appended(Setting::Agreement, path, FileKind::LearnCache);
        let cache = sample_path.map(claim).transpose()?.map(OutputFile::into_file).transpose()?;
        let again = reread(path, input.options.clone(), answerer.takes_images())?;
        teaching.run(self, answerer.engine()?, [again].into_iter(), cache)
    }

    /// Returns the time that the rows beyond the job's limit or sample would take.
    fn write_all(
        &self,
        input: Input,
        (answerer, heads): (&Answerer, &Heads),
        options: &JudgeOptions,
        output: &SharedOutput,
    ) -> Result<Option<Duration>> {
        let rows = output.lock().destination.earlier.rows;
        let done = Amount { bytes: input.bytes_consumed(), rows };
        let pass =
            self.monitor.begin_pass(Amount { bytes: input.length(), rows: self.limit }, done);
        let batching = batching_for(&input, heads, options.batch_requests)
            .prepare_ahead(!options.no_preparation_pipeline);
        let with_subjects = output.lock().destination.has_sidecar();
        let mut tally = Tally::default();
        for row in self.judge_input(answerer, heads, batching, input, with_subjects)? {
            let (row, mut output) = (row?, output.lock());
            row.outcome.iter().for_each(|response| tally.add(response));
            output.engine = answerer.stats();
            output.write(row)?;
        }
        for note in tally.notes(answerer.is_debiased(), answerer.stats()) {
            self.monitor.note(phrase!("Note: ", note));
        }
        Ok(pass.time_for_rest())
    }
}
