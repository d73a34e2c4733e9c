//! Gathers rows with their answers for `jet eval` and `jet calibrate`, from a model or a file.

use std::fs;
use std::path::{Path, PathBuf};

use anyhow::{Context, bail, ensure};
use jet_core::Reworded;
use jet_core::profile::Profile;
use jet_engine::Engine;
use jet_eval::{Example, Judged};
use serde_json::json;

use crate::flags::{LabelledFlags, read_example};
use crate::judging::judge_rows;
use crate::left_out::LeftOut;
use crate::messages::as_flag;
use crate::saved;

#[derive(clap::Args)]
pub struct MeasuringFlags {
    #[command(flatten)]
    pub labelled: LabelledFlags,

    /// The JSONL that `jet judge` wrote for the same input; then no model is loaded
    #[arg(long, value_name = "FILE", help_heading = "Input")]
    #[arg(conflicts_with_all = ["model", "model_path", "scoring", "template", "debias", "thinking"])]
    answers: Option<PathBuf>,
}

/// What a command needs of the rows.
#[derive(Clone, Copy, PartialEq, Eq)]
pub enum Need {
    Labels,
    ScoresAndAnyLabels,
    ScoresOnly,
}

impl MeasuringFlags {
    /// What no output may overwrite.
    pub fn files_read(&self) -> Vec<PathBuf> {
        let answers = self.answers.iter().cloned().collect();
        [self.labelled.files_read(), answers].concat()
    }

    /// Reads the whole input first, so that wrong labels show before the model's slow work.
    pub fn gather(&self, need: Need) -> anyhow::Result<Judged> {
        let mut input = self.labelled.open()?;
        let (mut judged, mut left_out) = (Judged::default(), LeftOut::default());
        let mut rows = Vec::new();
        let mut wanted = Vec::new();
        for row in &mut input {
            let row = row?;
            let example = read_example(&row, need != Need::ScoresOnly)
                .map_err(|error| left_out.add(error.spelled(as_flag)))
                .ok();
            let example = example.filter(|example| need != Need::Labels || example.has_labels());
            if example.is_some() && self.answers.is_none() {
                rows.push(row);
            }
            wanted.push(example);
        }
        if wanted.iter().all(Option::is_none) {
            ensure!(
                need != Need::Labels,
                "{} has no usable labelled row; give each request `expected`, \
                 or name a table's labels with --label-column",
                input.name
            );
            bail!("{} has no usable row", input.name);
        }

        let config = self.labelled.config().explain(need != Need::Labels);
        if let Some(path) = &self.answers {
            add_saved(&mut judged, &mut left_out, &wanted, path)
                .with_context(|| format!("cannot use --answers {}", path.display()))?;
            if let Some(path) = &config.calibration {
                apply_profile(&mut judged, &wanted, path)
                    .with_context(|| format!("cannot use --calibration {}", path.display()))?;
            }
        } else {
            let (engine, loader) = (Engine::load(config)?, self.labelled.loader(&input));
            let outcomes = judge_rows(&engine, rows.into_iter(), loader, None)?;
            for (example, outcome) in wanted.iter().flatten().zip(outcomes) {
                match outcome? {
                    Ok(response) => judged.add(example, &json!(response))?,
                    Err(rejected) => left_out.add(rejected.error),
                }
            }
        }
        judged.failed = left_out.finish();
        Ok(judged)
    }
}

/// `wanted` has a place for every input row, as the file has a response for every one.
fn add_saved(
    judged: &mut Judged,
    left_out: &mut LeftOut,
    wanted: &[Option<Example>],
    path: &Path,
) -> anyhow::Result<()> {
    let mut responses = saved::responses(path)?;
    for (done, example) in wanted.iter().enumerate() {
        let Some(response) = responses.next().transpose()? else {
            bail!(
                "it has {done} answers, but the input has {} rows; \
                 `jet judge --resume` finishes an interrupted run",
                wanted.len()
            );
        };
        let Some(example) = example else { continue };
        match response["error"]["message"].as_str() {
            Some(message) => left_out.add(message),
            None => judged.add(example, &response).with_context(|| {
                format!("answer {} does not fit line {} of the input", done + 1, example.line)
            })?,
        }
    }
    ensure!(
        responses.next().is_none(),
        "it has more answers than the input's {} rows",
        wanted.len()
    );
    Ok(())
}

fn apply_profile(
    judged: &mut Judged,
    examples: &[Option<Example>],
    path: &Path,
) -> anyhow::Result<()> {
    let profile = Profile::from_json(&fs::read_to_string(path)?)?;
    judged.apply(&profile)?;
    let mut reworded = Reworded::default();
    for example in examples.iter().flatten() {
        reworded.warnings(&profile, &example.request).iter().for_each(|it| tracing::warn!("{it}"));
    }
    Ok(())
}
