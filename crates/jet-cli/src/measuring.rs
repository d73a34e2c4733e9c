//! Gathers rows with their answers for `jet eval` and `jet calibrate`, from a model or a file.

use std::fs::{self, File};
use std::io::BufReader;
use std::path::{Path, PathBuf};

use anyhow::{Context, bail, ensure};
use encoding_rs_io::DecodeReaderBytesBuilder;
use jet_core::profile::Profile;
use jet_core::wire::Mode;
use jet_eval::{Example, Judged};
use jet_formats::{ImageLoader, Row};
use serde_json::{Value, json};

use crate::flags::{EngineFlags, ImageFlags, InputFlags};
use crate::judging::judge_rows;
use crate::messages::as_flag;

/// One mistake often fails every row of a file.
const FAILURES_SHOWN: usize = 10;

#[derive(clap::Args)]
pub struct MeasuringFlags {
    #[command(flatten)]
    input: InputFlags,

    /// The JSONL that `jet judge` wrote for the same input; then no model is loaded
    #[arg(long, value_name = "FILE", help_heading = "Input")]
    #[arg(conflicts_with_all = ["model", "model_path", "scoring", "template", "debias", "thinking"])]
    answers: Option<PathBuf>,

    /// Read the rows' images, as `jet judge-multimodal` does
    #[arg(long, help_heading = "Input")]
    multimodal: bool,

    #[command(flatten)]
    engine: EngineFlags,

    #[command(flatten)]
    images: ImageFlags,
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
        [self.input.files_read(), self.engine.files_read(), answers].concat()
    }

    /// Reads the whole input first, so that wrong labels show before the model's slow work.
    pub fn gather(&self, need: Need) -> anyhow::Result<Judged> {
        let mode = if self.multimodal { Mode::Multimodal } else { Mode::Text };
        let mut input = self.input.open(mode)?;
        let mut judged = Judged::default();
        let mut rows = Vec::new();
        let mut wanted = Vec::new();
        for row in &mut input {
            let row = row?;
            let example = read_example(&row, need)
                .map_err(|error| fail(&mut judged, error.spelled(as_flag)))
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

        let config =
            if self.multimodal { self.engine.vision_config() } else { self.engine.config() };
        let config = self.images.apply(config).explain(need != Need::Labels);
        if let Some(path) = &self.answers {
            add_saved(&mut judged, &wanted, path)
                .with_context(|| format!("cannot use --answers {}", path.display()))?;
            if let Some(path) = &config.calibration {
                apply_profile(&mut judged, path)
                    .with_context(|| format!("cannot use --calibration {}", path.display()))?;
            }
        } else {
            let loader = ImageLoader::with_folder(input.folder(), self.images.limits());
            for (example, outcome) in wanted.iter().flatten().zip(judge_rows(rows, loader, config)?)
            {
                match outcome? {
                    Ok(response) => judged.add(example, &json!(response))?,
                    Err(rejected) => fail(&mut judged, rejected.error),
                }
            }
        }
        if judged.failed > FAILURES_SHOWN {
            tracing::warn!("{} more rows were left out", judged.failed - FAILURES_SHOWN);
        }
        Ok(judged)
    }
}

fn read_example(row: &Row, need: Need) -> Result<Example, jet_core::Error> {
    let envelope = row.content.as_ref().map_err(|rejected| rejected.error.clone())?;
    let expected = envelope.expected.as_ref().filter(|_| need != Need::ScoresOnly);
    Example::new(row.line, envelope.request.clone(), expected)
        .map_err(|error| error.at(format!("line {}", row.line)))
}

fn fail(judged: &mut Judged, reason: impl std::fmt::Display) {
    judged.failed += 1;
    if judged.failed <= FAILURES_SHOWN {
        tracing::warn!("Left out {reason}");
    }
}

/// `wanted` has a place for every input row, as the file has a response for every one.
fn add_saved(judged: &mut Judged, wanted: &[Option<Example>], path: &Path) -> anyhow::Result<()> {
    // PowerShell's `>` writes UTF-16.
    let text = DecodeReaderBytesBuilder::new().strip_bom(true).build(File::open(path)?);
    let mut responses = serde_json::Deserializer::from_reader(BufReader::new(text)).into_iter();
    for (done, example) in wanted.iter().enumerate() {
        let response: Value = match responses.next() {
            Some(Ok(response)) => response,
            Some(Err(cause)) if !cause.is_eof() => {
                return Err(cause).context("expected the JSON lines that `jet judge` prints");
            }
            _ => bail!(
                "it has {done} answers, but the input has {} rows; \
                 `jet judge --resume` finishes an interrupted run",
                wanted.len()
            ),
        };
        let Some(example) = example else { continue };
        match response["error"]["message"].as_str() {
            Some(message) => fail(judged, message),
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

fn apply_profile(judged: &mut Judged, path: &Path) -> anyhow::Result<()> {
    Ok(judged.apply(&Profile::from_json(&fs::read_to_string(path)?)?)?)
}
