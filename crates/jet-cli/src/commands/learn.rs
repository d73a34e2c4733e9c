//! `jet learn`.

use std::io::{self, Write};
use std::path::PathBuf;

use anyhow::{Context, bail, ensure};
use jet_core::Setting;
use jet_eval::{Cache, LearnOptions, Selection, TrainingPlan};
use jet_formats::{FileKind, OutputFile, files_of, unless_dash};

use crate::flags::{LabelledFlags, OverwriteFlag};
use crate::judging::load_engine;
use crate::learning::{Purpose, Rows};
use crate::outcome::Outcome;
use crate::profiles::write_profile;

#[derive(clap::Args)]
pub struct Args {
    /// The file for the profile, or - for standard output
    #[arg(long, short, value_name = "FILE", default_value = "-")]
    output: PathBuf,

    /// What `jet judge` wrote for the same rows; its answers label the rows that have no label
    #[arg(long, value_name = "FILE")]
    teacher: Option<PathBuf>,

    /// Keep the rows' hidden states in this file, so that the next run reads only new rows
    #[arg(long, value_name = "FILE")]
    cache: Option<PathBuf>,

    /// The most unlabelled rows that are read for each question, to find those worth labelling next
    #[arg(long, value_name = "N", default_value_t = 500)]
    unlabelled: usize,

    /// Learn rare questions that differ only in their instructions together, and apply that to
    /// unseen ones like them
    #[arg(long)]
    pool: bool,

    /// Also measure the profile on these labelled rows, which are read as the input is
    #[arg(long, value_name = "FILE")]
    test: Option<PathBuf>,

    /// Also write what was learned, with longer lists of rows, as one JSON object
    #[arg(long, value_name = "FILE")]
    report: Option<PathBuf>,

    /// Calibrating takes this, so people will try it.
    #[arg(long, hide = true)]
    answers: Option<PathBuf>,

    #[command(flatten)]
    labelled: LabelledFlags,

    #[command(flatten)]
    overwrite: OverwriteFlag,
}

pub fn run(args: Args) -> anyhow::Result<Outcome> {
    if args.answers.is_some() {
        bail!("saved answers hold no hidden states; --teacher FILE takes them as the labels");
    }
    let config = args.labelled.config((0, 0));
    ensure!(
        config.windows.is_none(),
        "a label is about a whole row, so learning reads whole rows; leave out --windows, and give it \
         when you use the profile"
    );
    ensure!(
        config.calibration.is_none(),
        "a profile is learned from the labels and the model alone; leave out --calibration"
    );
    ensure!(
        unless_dash(&args.output).is_some()
            || args.report.as_deref().is_none_or(|report| unless_dash(report).is_some()),
        "--report and --output cannot both be standard output"
    );
    let mut in_use = args.labelled.files_read();
    in_use.extend(args.teacher.clone());
    in_use.extend(args.test.iter().flat_map(|path| files_of(path)));
    let input = args.labelled.open()?;
    let files = input.texts_and_images();

    let mut outputs = args.overwrite.outputs(in_use, args.labelled.limit());
    let mut output = outputs.atomic(Setting::Output, &args.output, FileKind::Profile)?;
    let claim_report = |path| outputs.atomic(Setting::Report, path, FileKind::LearnReport);
    let report = args.report.as_deref().map(claim_report).transpose()?;
    let claim_cache = |path| outputs.appended(Setting::Cache, path, FileKind::LearnCache);
    let cache_file = args.cache.as_deref().map(claim_cache).transpose()?;

    let mut rows = Rows::read(&args.labelled, input, Purpose::Training(args.teacher.as_deref()))?;
    let read_test = |path| {
        let input = args.labelled.open_like_input(path, rows.columns.clone())?;
        Rows::read(&args.labelled, input, Purpose::Test(&rows.study))
    };
    let test = args.test.as_deref().map(read_test).transpose()?;
    let (pool, corrected, unlabelled) = (args.pool, args.labelled.corrected, args.unlabelled);
    let syllabus = TrainingPlan::new(&rows.study, LearnOptions { pool, corrected, unlabelled })?;

    let cache = Cache::open(cache_file.map(OutputFile::into_file).transpose()?);
    let mut cache = cache.with_context(|| match &args.cache {
        Some(path) => format!("cannot use --cache {}", path.display()),
        None => "cannot make a temporary file; --cache FILE names another place".to_owned(),
    })?;
    let engine = load_engine(args.labelled.config(files).explain(true), files)?;
    let mut fingerprint = engine.fingerprint()?;
    // `auto` then observes what `mean` does, so the two share their records.
    let has_long_lists = [&rows].into_iter().chain(&test).any(|it| it.study.has_long_lists());
    if fingerprint["scoring"] == "auto" && !has_long_lists {
        fingerprint["scoring"] = "mean".into();
    }
    cache.serve(&fingerprint);
    for (key, candidates) in [&rows].into_iter().chain(&test).flat_map(|rows| rows.study.keys()) {
        cache.forget_unless_of(&key, candidates);
    }
    if let damaged @ 1.. = cache.damaged() {
        tracing::warn!("{damaged} records of the cache are damaged, and are not used");
    }
    let run = engine.provenance().context("the engine does not name its model's file")?;
    rows.observe(&engine, &mut cache, &syllabus.feature_request())?;
    let draft = Selection::new(syllabus, &cache, engine.model_id(), &run)?;
    // A cache that is kept must serve whatever the next run chooses.
    let reads_all = args.cache.is_some();
    rows.observe(&engine, &mut cache, &draft.feature_request().of_all_features(reads_all))?;
    let mut failed = rows.left_out.finish();
    let (mut profile, mut account) = draft.fit(&cache)?;
    profile.set_rows(rows.count, rows.columns);

    // A test that fails must not cost the profile, but its rows count among the failures.
    let tested = test.map(|mut test| {
        let needs = test.study.feature_request(&profile).of_all_features(reads_all);
        test.observe(&engine, &mut cache, &needs)?;
        let left_out = test.left_out.finish();
        failed += left_out;
        anyhow::Ok(test.study.evaluate(&profile, &cache, left_out)?)
    });
    let tested = tested.transpose();
    write_profile(&profile, &mut output, failed + usize::from(tested.is_err()), &args.overwrite)?;
    account.test = tested?;
    if let Some(mut report) = report {
        report.write(&(serde_json::to_string(&account)? + "\n"))?;
    }
    write!(io::stderr(), "{account}")?;
    account.warnings.iter().for_each(|warning| tracing::warn!("{warning}"));
    Ok(Outcome::from_failures(failed as u64))
}
