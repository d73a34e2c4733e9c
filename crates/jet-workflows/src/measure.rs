//! Evaluating and calibrating. Both join labelled rows with their answers, from a model or a file.

use std::path::{Path, PathBuf};

use jet_core::{Reworded, Setting, failure, phrase};
use jet_engine::{Batching, Response};
use jet_eval::{Answers, CalibrationOptions, Evaluation, Run};
use jet_formats::{FileKind, Wording, leave_out_unseen_images};

use crate::error::{Context, Result, ensure};
use crate::job::Job;
use crate::labelled::{Fitted, LabelledRows, Labels, misfit};
use crate::rows::run_rows;

/// What [`Job::evaluate`] measures and writes.
#[derive(Clone, Debug, Default)]
#[non_exhaustive]
pub struct EvaluateOptions {
    /// The share of wrong answers to accept among those decided automatically; by default 0.05.
    pub error_rate: Option<f64>,
    /// Saved answers to the same rows. They are measured, and no model is loaded.
    pub answers: Option<PathBuf>,
    /// Another run's saved answers, to compare with row by row.
    pub against: Option<PathBuf>,
    /// A file for the figures.
    pub output: Option<PathBuf>,
    /// Whether that file is JSON, in place of tables.
    pub json: bool,
    /// A file for one HTML page, with plots and the most confident mistakes.
    pub report: Option<PathBuf>,
}

/// What [`Job::calibrate`] fits and writes.
#[derive(Clone, Debug, Default)]
#[non_exhaustive]
pub struct CalibrateOptions {
    /// Saved answers to the same rows. They are fitted, and no model is loaded.
    pub answers: Option<PathBuf>,
    /// Whether to use no labels, and take the answers to be about equally common.
    pub label_free: bool,
    /// Whether rare questions that differ only in their instructions are fitted together.
    pub pool: bool,
    /// A file for the profile.
    pub output: Option<PathBuf>,
}

impl Job {
    /// Measures answers against the labels in the input.
    pub fn evaluate(
        &self,
        input: impl AsRef<Path>,
        options: &EvaluateOptions,
    ) -> Result<Evaluation> {
        let (mut job, input) = (self.for_input(input.as_ref())?, input.as_ref());
        job.engine.explain = false;
        let EvaluateOptions { answers, against, output, report, .. } = options;
        let error_rate = options.error_rate.unwrap_or(jet_eval::ERROR_RATE);
        ensure!((0.0..1.0).contains(&error_rate), Setting::ErrorRate, " must be from 0 to below 1");
        let saved = [answers, against].into_iter().flatten().map(AsRef::as_ref);
        let mut outputs = job.outputs_apart_from(saved.chain([input]));
        let output = outputs.claim_atomic(Setting::Output, output, FileKind::Figures)?;
        let report = outputs.claim_atomic(Setting::Report, report, FileKind::EvalReport)?;

        let mut labelled = job.read_to_measure(input, answers.as_deref(), Labels::Read)?;
        labelled.examples.retain(|(_, example)| example.has_labels());
        ensure!(!labelled.examples.is_empty(), labelled.lack_of_labels());
        let baseline = against.as_ref().map(|path| {
            job.read_baseline(&mut labelled, path).context(|| Setting::Against.cannot_use(path))
        });
        let baseline = baseline.transpose()?.unwrap_or_default();
        let run = job.answer(labelled, answers.as_deref(), &baseline)?;

        let evaluation = Evaluation::new(&run, error_rate)?;
        // The page first: a reader of the figures may close its pipe.
        if let Some(mut report) = report {
            let cannot = |cause| failure!(InvalidConfig, "cannot lay out the report: {cause}");
            report.write(&evaluation.to_html().map_err(cannot)?)?;
        }
        if let Some(mut output) = output {
            let json = || format!("{}\n", serde_json::json!(evaluation));
            output.write(&if options.json { json() } else { evaluation.to_string() })?;
        }
        Ok(evaluation)
    }

    /// Fits a profile that corrects the model's probabilities.
    pub fn calibrate(&self, input: impl AsRef<Path>, options: &CalibrateOptions) -> Result<Fitted> {
        let (mut job, input) = (self.for_input(input.as_ref())?, input.as_ref());
        ensure!(
            job.engine.profile.iter().all(|it| it.cascade.is_none()),
            "a head's answers have no scores to calibrate; leave out ",
            Setting::Calibration
        );
        // Fitting needs the raw scores, which come with explanations.
        job.engine.explain = true;
        let &CalibrateOptions { ref answers, ref output, label_free, pool } = options;
        let mut outputs = job.outputs_apart_from(answers.as_deref().into_iter().chain([input]));
        let output = outputs.claim_atomic(Setting::Output, output, FileKind::Profile)?;

        let labels = if label_free { Labels::Ignored } else { Labels::Read };
        let mut labelled = job.read_to_measure(input, answers.as_deref(), labels)?;
        if label_free {
            ensure!(!labelled.examples.is_empty(), labelled.input.name, " has no usable row");
        } else {
            ensure!(
                labelled.examples.iter().any(|(_, example)| example.has_labels()),
                labelled.lack_of_labels(),
                ". If you know the answers to be about equally common, ",
                Setting::LabelFree,
                " needs no labels",
            );
            labelled.drop_labels_of_one_class()?;
        }
        let (rows, columns) = (labelled.rows.len() as u64, labelled.input.state_columns());
        let asked = labelled.questions();
        let run = job.answer(labelled, answers.as_deref(), &[])?;

        let corrected = job.corrected;
        let mut fitted =
            jet_eval::calibrate(&run, CalibrationOptions { pool, corrected, label_free })?;
        fitted.profile.set_rows(rows, columns);
        fitted.profile.set_asked(asked.as_ref());
        job.write_profile(&fitted.profile, output, run.failed)?;
        if let rare @ 1.. = fitted.could_pool {
            let hint = phrase!(
                "{rare} rows ask questions too rare for offsets, but share their criteria. ",
                Setting::Pool,
                " fits offsets for them together.\n"
            );
            fitted.summary += &hint.spelled(job.monitor.spelling);
        }
        let jet_eval::Calibration { profile, summary, warnings, .. } = fitted;
        Ok(Fitted { profile, summary, warnings, failed: run.failed })
    }

    fn read_to_measure(
        &self,
        path: &Path,
        answers: Option<&Path>,
        labels: Labels,
    ) -> Result<LabelledRows> {
        let mut input = self.open_labelled(path, None, answers)?;
        answers.into_iter().for_each(|path| leave_out_unseen_images(path, &mut input));
        LabelledRows::read(self, input, labels)
    }

    /// Refuses a file that does not fit, before the model's slow work.
    fn read_baseline(
        &self,
        labelled: &mut LabelledRows,
        path: &Path,
    ) -> Result<Vec<Option<Answers>>> {
        let baseline = labelled
            .read_other_run(path, |example, it| Run::default().add_baseline(example, it))?;
        let lacking = baseline.iter().filter(|answers| answers.is_none()).count();
        ensure!(lacking < baseline.len(), "it answers none of the labelled rows");
        if lacking > 0 {
            let name = path.display();
            self.monitor.warn(phrase!(
                "{lacking} labelled rows have no answer in {name}, and are not compared"
            ));
        }
        Ok(baseline)
    }

    /// Joins each example with its answers, from the `saved` file or else from the model, and with any
    /// that the `baseline` has in the same place.
    fn answer(
        &self,
        mut labelled: LabelledRows,
        saved: Option<&Path>,
        baseline: &[Option<Answers>],
    ) -> Result<Run> {
        let mut run = Run::default();
        let saved = saved.map(|path| {
            let saved = labelled.saved(path, Wording::Same);
            saved.map(|saved| (path, saved)).context(|| Setting::Answers.cannot_use(path))
        });
        let LabelledRows { rows, examples, left_out, loader, texts_and_images, .. } = &mut labelled;
        let mut add = |index: usize, answers: &Answers| {
            let (example, other) = (&examples[index].1, baseline.get(index));
            run.add(example, answers)?;
            other.into_iter().flatten().try_for_each(|other| run.add_baseline(example, other))
        };
        if let Some((path, saved)) = saved.transpose()? {
            let add_saved = |(index, (row, example)): (usize, &(usize, jet_eval::Example))| {
                let line = example.line;
                let lack = || failure!(InvalidConfig, "line {line} of the input: ", saved.lack());
                let (number, response) = saved.of_row(*row).ok_or_else(lack)?;
                if let Some(message) = response["error"]["message"].as_str() {
                    left_out.add_row(message, &rows[*row]);
                    return Ok(());
                }
                let added = Answers::from_json(&response).and_then(|it| add(index, &it));
                added.context(|| misfit(number, example))
            };
            let added = examples.iter().enumerate().try_for_each(add_saved);
            added.context(|| Setting::Answers.cannot_use(path))?;
            if let Some(profile) = &self.engine.profile {
                let known = saved.engine.as_ref().and_then(|engine| engine.provenance(profile));
                known.iter().for_each(|known| run.assume_provenance(known));
                run.apply(profile).map_err(|error| self.engine.blame_profile(error))?;
                let mut reworded = Reworded::default();
                let warnings =
                    examples.iter().flat_map(|it| reworded.warnings(profile, &it.1.request));
                warnings.for_each(|warning| self.monitor.warn(warning));
            }
        } else {
            let is_usable = |row: &usize| examples.binary_search_by_key(row, |it| it.0).is_ok();
            let usable = rows.drain(..).enumerate().filter(|(index, _)| is_usable(index));
            let usable: Vec<_> = usable.map(|(_, row)| row).collect();
            self.offer(false, false);
            // As judging batches a file, so that the answers are the same.
            let channel = self.load_engine(*texts_and_images)?.channel(Batching::full());
            let take = |index, response: Result<Response>| match response {
                Ok(response) => add(index, &Answers::from(&response)),
                Err(error) => {
                    left_out.add(error);
                    Ok(())
                }
            };
            run_rows(channel, usable.into_iter().map(Ok), loader, &self.monitor, take)?;
        }
        run.failed = labelled.left_out.finish();
        Ok(run)
    }
}
