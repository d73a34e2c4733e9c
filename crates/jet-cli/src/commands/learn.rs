//! `jet learn`.

use std::io::{self, Write};
use std::path::PathBuf;
use std::sync::Arc;

use anyhow::{Context, bail, ensure};
use jet_core::Setting;
use jet_engine::Engine;
use jet_eval::{Cache, Draft, LearnOptions, Syllabus, exam};
use jet_formats::{OutputFile, files_of, unless_dash};

use crate::flags::LabelledFlags;
use crate::learning::Rows;
use crate::outcome::Outcome;

#[derive(clap::Args)]
pub struct Args {
    /// The file for the profile, or - for standard output
    #[arg(long, short, value_name = "FILE", default_value = "-")]
    output: PathBuf,

    /// The JSONL that `jet judge` wrote for the same input; its answers label the rows that have no
    /// label
    #[arg(long, value_name = "FILE")]
    teacher: Option<PathBuf>,

    /// Keep the rows' hidden states in this file, so that the next run reads only new rows
    #[arg(long, value_name = "FILE")]
    cache: Option<PathBuf>,

    /// The most unlabelled rows that are read for each question, to find those worth labelling next
    #[arg(long, value_name = "N", default_value_t = 500)]
    unlabelled: usize,

    /// Learn rare questions that differ only in their instructions together, and apply that to
    /// unseen ones like them [default: if no question is in ten rows]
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
}

pub fn run(args: Args) -> anyhow::Result<Outcome> {
    if args.answers.is_some() {
        bail!("saved answers hold no hidden states; --teacher FILE takes them as the labels");
    }
    let input = args.labelled.open()?;
    let config = args.labelled.config(input.texts_and_images()).explain(true);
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
    in_use.extend([&args.teacher, &args.cache].into_iter().flatten().cloned());
    in_use.extend(args.test.iter().flat_map(|path| files_of(path)));
    let cannot_cache = || match &args.cache {
        Some(path) => format!("cannot use --cache {}", path.display()),
        None => "cannot make a temporary file; --cache FILE names another place".to_owned(),
    };

    let mut rows = Rows::read(&args.labelled, input, args.teacher.as_deref())?;
    let read_test = |path| Rows::read(&args.labelled, args.labelled.open_like_input(path)?, None);
    let test = args.test.as_deref().map(read_test).transpose()?;
    if let Some(shared @ 1..) = test.as_ref().map(|it| it.study.labels_shared_with(&rows.study)) {
        tracing::warn!(
            "{shared} labels of --test are in the input too, which flatters its figures"
        );
    }
    let (pool, corrected, unlabelled) = (args.pool, args.labelled.corrected, args.unlabelled);
    let syllabus = Syllabus::new(
        Arc::make_mut(&mut rows.study),
        LearnOptions { pool, corrected, unlabelled },
    )?;

    let mut cache = Cache::open(args.cache.as_deref()).with_context(cannot_cache)?;
    let mut output = OutputFile::claim(Setting::Output, &args.output, &in_use)?;
    in_use.push(args.output.clone());
    let claim_report = |path| OutputFile::claim(Setting::Report, path, &in_use);
    let report = args.report.as_deref().map(claim_report).transpose()?;

    let engine = Engine::load(config)?;
    let fingerprint = engine.fingerprint()?;
    cache.serve(&fingerprint);
    let run = engine.provenance().context("the engine does not name its model's file")?;
    rows.observe(&engine, &mut cache, &syllabus.needs())?;
    let draft = Draft::choose(&rows.study, syllabus, &cache, engine.model_id(), &run)?;
    // A cache that is kept must serve whatever the next run chooses.
    let reads_all = args.cache.is_some();
    rows.observe(&engine, &mut cache, &draft.needs().of_all_features(reads_all))?;
    let mut failed = rows.left_out.finish();
    let (mut profile, mut account) = draft.finish(&rows.study, &cache)?;
    profile.set_image_max_tokens(fingerprint["image-max-tokens"].as_u64().map(|it| it as u32));
    output.replace(&(serde_json::to_string_pretty(&profile)? + "\n"))?;

    if let Some(mut test) = test {
        let needs = exam::needs(&test.study, &profile).of_all_features(reads_all);
        test.observe(&engine, &mut cache, &needs)?;
        let left_out = test.left_out.finish();
        account.test = Some(exam::evaluate(&test.study, &profile, &cache, left_out)?);
        failed += left_out;
    }
    if let Some(mut report) = report {
        report.replace(&(serde_json::to_string(&account)? + "\n"))?;
    }
    write!(io::stderr(), "{account}")?;
    account.warnings.iter().for_each(|warning| tracing::warn!("{warning}"));
    Ok(Outcome::from_failures(failed as u64))
}
