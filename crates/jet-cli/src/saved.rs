//! The answers that `jet judge` saved, matched to an input's rows.

use std::collections::{HashMap, VecDeque};
use std::fs::{self, File};
use std::io::{self, BufRead, BufReader};
use std::path::Path;
use std::slice;

use anyhow::{Context, ensure};
use encoding_rs_io::DecodeReaderBytesBuilder;
use jet_core::profile::Profile;
use jet_core::{Provenance, Scoring, Templates};
use jet_formats::{Input, Origin};
use serde_json::Value;

pub struct Saved {
    /// As JSON text, which takes a fraction of a value's memory.
    responses: Vec<String>,
    /// For each row, the place of its response.
    places: Vec<Option<usize>>,
}

impl Saved {
    /// A row takes the response with its id, or else the one at its own place. `ids` are those of
    /// the rows that the input gave.
    pub fn read(path: &Path, ids: &[Option<Value>], input: &Input) -> anyhow::Result<Self> {
        let is_cut = input.is_at_limit();
        let values = serde_json::Deserializer::from_reader(open(path)?).into_iter::<Value>();
        let (mut responses, mut by_id) = (Vec::new(), HashMap::<_, VecDeque<_>>::new());
        // A last response that was cut short counts as missing.
        for response in values.take_while(|it| !it.as_ref().is_err_and(serde_json::Error::is_eof)) {
            let response = response.context("expected the JSON lines that `jet judge` prints")?;
            for response in response.as_array().map_or(slice::from_ref(&response), Vec::as_slice) {
                if let Some(id) = response.get("request_id").filter(|id| !id.is_null()) {
                    by_id.entry(as_text(id)).or_default().push_back(responses.len());
                }
                responses.push(response.to_string());
            }
        }
        let (answers, rows) = (responses.len(), ids.len());
        if by_id.is_empty() || ids.contains(&None) {
            let in_order = "without a request_id in both, they are matched in order";
            ensure!(answers >= rows, "{}; {in_order}", too_few(answers, rows));
            ensure!(
                answers == rows || is_cut,
                "it has more answers than the input's {rows} rows; {in_order}"
            );
            if Origin::of(path).is_some_and(|origin| origin.read_other_rows(input)) {
                let (name, path) = (&input.name, path.display());
                tracing::warn!(
                    "{name} is not the file that {path} was judged from; {in_order}, so its rows \
                     must not have moved"
                );
            }
        }
        let mut rows_with_id = HashMap::<_, usize>::new();
        ids.iter().flatten().for_each(|id| *rows_with_id.entry(as_text(id)).or_default() += 1);
        for (id, rows) in rows_with_id {
            ensure!(
                by_id.get(&id).map_or(0, VecDeque::len) <= rows || is_cut,
                "it has more answers than rows with the request_id {id:?}, and so does not tell \
                 which is whose"
            );
        }
        let place =
            |(own, id): (usize, &Option<Value>)| match id.as_ref().filter(|_| !by_id.is_empty()) {
                Some(id) => by_id.get_mut(&as_text(id))?.pop_front(),
                None => Some(own),
            };
        Ok(Self { places: ids.iter().enumerate().map(place).collect(), responses })
    }

    /// The same for answers that are taken as this run's own.
    pub fn read_own(path: &Path, ids: &[Option<Value>], input: &Input) -> anyhow::Result<Self> {
        if Origin::of(path).is_some_and(|origin| origin.asked_other_questions(input)) {
            tracing::warn!("the questions have changed since {} was judged", path.display());
        }
        Self::read(path, ids, input)
    }

    /// The row's response, and its number in the file.
    pub fn of_row(&self, row: usize) -> Option<(usize, Value)> {
        let place = self.places[row]?;
        Some((place + 1, serde_json::from_str(&self.responses[place]).ok()?))
    }

    /// Why a row with an id has no response.
    pub fn lack(&self) -> String {
        let (answers, rows) = (self.responses.len(), self.places.len());
        let more =
            if answers < rows { format!(": {}", too_few(answers, rows)) } else { String::new() };
        format!("no saved answer has its request_id{more}")
    }
}

pub fn misfit(answer: usize, line: u64) -> String {
    format!("answer {answer} does not fit line {line} of the input")
}

/// PowerShell's `>` writes UTF-16.
fn open(path: &Path) -> io::Result<impl BufRead> {
    Ok(BufReader::new(DecodeReaderBytesBuilder::new().strip_bom(true).build(File::open(path)?)))
}

fn too_few(answers: usize, rows: usize) -> String {
    format!(
        "it has {answers} answers, but the input has {rows} rows (`jet judge --resume` finishes an \
         interrupted run)"
    )
}

/// A table gives as text the id that JSON may give as a number.
fn as_text(id: &Value) -> String {
    id.as_str().map_or_else(|| id.to_string(), str::to_owned)
}

/// A run on a model that reads only text skipped a folder's images.
pub fn leave_out_unseen_images(answers: &Path, input: &mut Input) {
    let counts_images = |line: String| line.contains("\"image_input_tokens\"");
    let lines = open(answers).into_iter().flat_map(BufRead::lines);
    if input.texts_and_images().1 > 0 && !lines.map_while(Result::ok).any(counts_images) {
        input.leave_out_images();
    }
}

/// A profile for the answers in a file, and what its sidecar tells of a run whose weights are all
/// that the profile needs.
pub fn profile_for(
    answers: &Path,
    profile: &Path,
) -> anyhow::Result<(Profile, Option<Provenance>)> {
    let profile = Profile::from_json(&fs::read_to_string(profile)?)?;
    let plain_run = || {
        let origin = Origin::of(answers)?;
        let engine = Some(origin.engine()).filter(|engine| engine["calibration"].is_null())?;
        // Pruning leaves light candidates with weights that a profile must not raise.
        let scoring =
            engine["scoring"].as_str()?.parse().ok().filter(|&it| it != Scoring::Constrained)?;
        let built_in = Templates::NAMES.iter().filter_map(|name| Templates::builtin(name));
        let mut known = built_in.chain([profile.templates().clone()]);
        let templates = known.find(|templates| engine["template"] == templates.digest())?;
        Some(Provenance::new(
            engine["model"].as_str()?.into(),
            scoring,
            engine["debias"] == true,
            templates,
        ))
    };
    let run = plain_run();
    Ok((profile, run))
}
