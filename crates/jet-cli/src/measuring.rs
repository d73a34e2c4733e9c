//! Gathers rows with their answers for `jet eval` and `jet calibrate`, from a model or a file.

use std::path::{Path, PathBuf};

use anyhow::{Context, bail, ensure};
use jet_core::Reworded;
use jet_engine::Engine;
use jet_eval::{Example, Judged};
use serde_json::{Value, json};

use crate::flags::{LabelledFlags, MODEL_RUN_FLAGS, how_to_label, read_example};
use crate::judging::judge_rows;
use crate::left_out::LeftOut;
use crate::messages::as_flag;
use crate::rivals::{Rivals, Wanted};
use crate::saved::{self, Saved, misfit};

#[derive(clap::Args)]
pub struct MeasuringFlags {
    #[command(flatten)]
    pub labelled: LabelledFlags,

    /// The JSONL that `jet judge` wrote for the same rows; then no model is loaded
    #[arg(long, value_name = "FILE", help_heading = "Input")]
    #[arg(conflicts_with_all = MODEL_RUN_FLAGS)]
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

    /// Reads the whole input first, so that wrong labels show before the model's slow work. The
    /// answers get their rivals from the file `against`.
    pub fn gather(&self, need: Need, against: Option<&Path>) -> anyhow::Result<Judged> {
        let mut input = self.labelled.open()?;
        self.answers.iter().for_each(|path| saved::leave_out_unseen_images(path, &mut input));
        let config = self.labelled.config(input.texts_and_images()).explain(need != Need::Labels);
        let (mut judged, mut left_out) = (Judged::default(), LeftOut::default());
        let (mut rows, mut ids, mut wanted) = (Vec::new(), Vec::new(), Vec::new());
        for (place, row) in input.by_ref().enumerate() {
            let row = row?;
            ids.push(row.request_id());
            match read_example(&row, need != Need::ScoresOnly) {
                Ok(example) if need == Need::Labels && !example.has_labels() => {}
                Ok(example) => {
                    wanted.push((place, example));
                    rows.extend(self.answers.is_none().then_some(row));
                }
                Err(error) => left_out.add(error.spelled(as_flag)),
            }
        }
        if wanted.is_empty() {
            let (name, remedy) = (&input.name, how_to_label(&input));
            ensure!(need != Need::Labels, "{name} has no usable labelled row; {remedy}");
            bail!("{name} has no usable row");
        }
        let open = |path| Saved::read(path, &ids, &input);
        let rivals = against.map(|path| Rivals::check(path, open(path), &wanted)).transpose()?;
        let add = |judged: &mut Judged, (place, example): &Wanted, response: &Value| {
            judged.add(example, response)?;
            rivals.iter().try_for_each(|rivals| rivals.add(judged, *place, example))
        };

        if let Some(path) = &self.answers {
            let mut add_all = || {
                let saved = Saved::read_own(path, &ids, &input)?;
                for row @ (place, Example { line, .. }) in &wanted {
                    let lack = || format!("line {line} of the input: {}", saved.lack());
                    let (number, response) = saved.of_row(*place).with_context(lack)?;
                    match response["error"]["message"].as_str() {
                        Some(message) => left_out.add(message),
                        None => add(&mut judged, row, &response)
                            .with_context(|| misfit(number, *line))?,
                    }
                }
                anyhow::Ok(())
            };
            add_all().with_context(|| format!("cannot use --answers {}", path.display()))?;
            if let Some(profile) = &config.calibration {
                apply_profile(&mut judged, &wanted, path, profile)
                    .with_context(|| format!("cannot use --calibration {}", profile.display()))?;
            }
        } else {
            let (engine, loader) = (Engine::load(config)?, self.labelled.loader(&input));
            let outcomes = judge_rows(&engine, rows.into_iter(), loader, None)?;
            for (row, outcome) in wanted.iter().zip(outcomes) {
                match outcome? {
                    Ok(response) => add(&mut judged, row, &json!(response))?,
                    Err(rejected) => left_out.add(rejected.error),
                }
            }
        }
        judged.failed = left_out.finish();
        Ok(judged)
    }
}

fn apply_profile(
    judged: &mut Judged,
    wanted: &[Wanted],
    answers: &Path,
    profile: &Path,
) -> anyhow::Result<()> {
    let (profile, plain_run) = saved::profile_for(answers, profile)?;
    plain_run.iter().for_each(|run| judged.assume_plain(run));
    judged.apply(&profile)?;
    let mut reworded = Reworded::default();
    for (_, example) in wanted {
        reworded.warnings(&profile, &example.request).iter().for_each(|it| tracing::warn!("{it}"));
    }
    Ok(())
}
