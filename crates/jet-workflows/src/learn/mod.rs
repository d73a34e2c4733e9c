//! Learning: from labelled rows to a profile with a head for each question.
//!
//! A head is a linear classifier on the model's hidden states. A feature is one layer's hidden states,
//! pooled into one vector. To observe a row is to have the model compute its features.
//!
//! This file is the order of the steps. `examples.rs` reads and observes the rows, `cache.rs` keeps the
//! observations on disk, `jet_eval::learn` does the statistics, and `../labelled.rs` writes the profile.

mod cache;
mod examples;

use std::path::{Path, PathBuf};

use jet_core::{Setting, phrase};
use jet_eval::{PlanOptions, Selection, TrainingPlan};
use jet_formats::{FileKind, OutputFile, is_dash};

pub use self::cache::Cache;
use self::examples::Examples;
use crate::error::{Context, Result, ensure};
use crate::job::Job;
use crate::labelled::Fitted;

/// What [`Job::learn`] reads and writes, besides its input.
#[derive(Clone, Debug)]
#[non_exhaustive]
pub struct LearnOptions {
    /// Saved answers to the same rows, which label those that have no label.
    pub teacher: Option<PathBuf>,
    /// A file that keeps the rows' hidden states, so that the next run reads only new rows.
    pub cache: Option<PathBuf>,
    /// The most unlabelled rows that are read for each question, to find those worth labelling next.
    pub unlabelled: usize,
    /// Whether rare questions that differ only in their instructions are learned together.
    pub pool: bool,
    /// Other labelled rows to measure the profile on. They are read as the input is.
    pub test: Option<PathBuf>,
    /// A file for the profile.
    pub output: Option<PathBuf>,
    /// A file for the summary as JSON, with longer lists of rows.
    pub report: Option<PathBuf>,
}

impl Default for LearnOptions {
    fn default() -> Self {
        Self {
            teacher: None,
            cache: None,
            unlabelled: 500,
            pool: false,
            test: None,
            output: None,
            report: None,
        }
    }
}

impl Job {
    /// Learns the questions from the labelled rows of the input.
    pub fn learn(&self, input: impl AsRef<Path>, options: &LearnOptions) -> Result<Fitted> {
        let LearnOptions { teacher, test, output, report, .. } = options;
        self.check_learning(options)?;

        // Every file is opened or claimed, and every label checked, before the model is loaded. To claim
        // an output is to check that it may be written; nothing is written yet.
        let also_read = [teacher, test].into_iter().flatten().map(AsRef::as_ref);
        let mut outputs = self.outputs_apart_from(also_read.chain([input.as_ref()]));
        let input = self.open_labelled(input.as_ref(), None, teacher.as_deref())?;
        let output = outputs.claim_atomic(Setting::Output, output, FileKind::Profile)?;
        let report_file = outputs.claim_atomic(Setting::Report, report, FileKind::LearnReport)?;
        let claim_cache = |path| outputs.claim_appended(Setting::Cache, path, FileKind::LearnCache);
        let cache_file = options.cache.as_deref().map(claim_cache).transpose()?;
        let mut training = Examples::for_training(self, input, teacher.as_deref())?;
        let test =
            test.as_ref().map(|path| Examples::for_testing(self, path, &training)).transpose()?;
        let (pool, unlabelled) = (options.pool, options.unlabelled);
        let how = PlanOptions { pool, unlabelled, corrected: self.corrected };
        let plan = TrainingPlan::new(&training.dataset, how)?;
        let mut cache = open_cache(cache_file, options.cache.as_deref())?;

        // With `explain`, the engine scores every option in full.
        let mut job = self.clone();
        job.engine.explain = true;
        let engine = job.load_engine(training.texts_and_images)?;
        let provenance = engine.provenance()?;
        // A cache may hold several engines' observations. From here on it gives only this one's.
        let datasets: Vec<_> = test.iter().chain([&training]).map(|it| &it.dataset).collect();
        if let damaged @ 1.. = cache.select_engine(engine.typed_fingerprint()?, &datasets) {
            self.monitor
                .warn(phrase!("{damaged} records of the cache are damaged, and are not used"));
        }

        // A sample of the rows is read at every layer, and cross-validation on it chooses the heads.
        training.observe(&engine, &mut cache, &plan.feature_request())?;
        let selection = Selection::new(plan, &cache, engine.model_id(), &provenance)?;
        // The other rows need only the chosen layers, unless a later run is to use the cache.
        let is_cache_kept = options.cache.is_some();
        let features = selection.feature_request().with_all_features_if(is_cache_kept);
        training.observe(&engine, &mut cache, &features)?;
        let mut failed = training.left_out.finish();
        let (mut profile, mut report) = selection.fit(&cache)?;
        profile.set_rows(training.row_count, training.columns);
        profile.set_asked(training.questions.as_ref());

        // A test that fails must not cost the profile, but its rows count among the failures.
        let tested = test.map(|mut test| -> Result<_> {
            let features =
                test.dataset.feature_request(&profile).with_all_features_if(is_cache_kept);
            test.observe(&engine, &mut cache, &features)?;
            let left_out = test.left_out.finish();
            failed += left_out;
            Ok(test.dataset.evaluate(&profile, &cache, left_out)?)
        });
        let tested = tested.transpose();
        self.write_profile(&profile, output, failed + usize::from(tested.is_err()))?;
        report.test = tested?;
        if let Some(mut file) = report_file {
            file.write(&format!("{}\n", serde_json::json!(report)))?;
        }
        Ok(Fitted { profile, summary: report.to_string(), warnings: report.warnings, failed })
    }

    fn check_learning(&self, LearnOptions { output, report, .. }: &LearnOptions) -> Result<()> {
        ensure!(
            self.engine.windows.is_none(),
            "a label is about a whole row, so learning reads whole rows; leave out ",
            Setting::Windows,
            ", and give it when you use the profile",
        );
        ensure!(
            self.engine.profile.is_none() && self.engine.calibration.is_none(),
            "a profile is learned from the labels and the model alone; leave out ",
            Setting::Calibration,
        );
        let are_both_stdout = [output, report].iter().all(|it| it.as_deref().is_some_and(is_dash));
        let why = " cannot both be standard output";
        ensure!(!are_both_stdout, Setting::Report, " and ", Setting::Output, why);
        Ok(())
    }
}

/// With no file, the cache is a temporary one.
fn open_cache(file: Option<OutputFile>, path: Option<&Path>) -> Result<Cache> {
    let advice = phrase!(Setting::Cache.set_to("FILE"), " names another place");
    Cache::open(file.map(OutputFile::into_file).transpose()?).context(|| match path {
        Some(path) => Setting::Cache.cannot_use(path),
        None => phrase!("cannot make a temporary file; ", advice),
    })
}
