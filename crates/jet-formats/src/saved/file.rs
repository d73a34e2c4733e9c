//! The responses in a file of saved answers, which is JSON or a table.

use std::io::{self, BufRead, BufReader, Read};
use std::path::Path;

use encoding_rs_io::DecodeReaderBytesBuilder;
use jet_core::Setting;
use jet_core::wire::Mode;
use serde_json::Value;

use crate::answer_columns::AnswerColumns;
use crate::faults::{refuse, unusable};
use crate::images::ImageLoader;
use crate::input::Input;
use crate::names::as_text;
use crate::opened::Opened;
use crate::options::{Columns, InputFormat, ReadOptions};
use crate::resume::{Sidecar, Subject, probabilities_checksum};

/// One response.
pub(super) struct Entry {
    /// As text, which takes a fraction of a value's memory.
    pub json: String,
    /// As text, since a table gives as text what JSON may give as a number.
    pub id: Option<String>,
    pub probabilities: u64,
}

impl Entry {
    fn of(response: &Value) -> Self {
        let id = response.get("request_id").filter(|id| !id.is_null()).map(as_text);
        Self { json: response.to_string(), id, probabilities: probabilities_checksum(response) }
    }
}

/// PowerShell's `>` writes UTF-16.
fn open(path: &Path) -> io::Result<impl BufRead> {
    let file = Opened::new(Some(path), &ReadOptions::requests(Mode::Text))?;
    Ok(BufReader::new(DecodeReaderBytesBuilder::new().strip_bom(true).build(file.into_reader())))
}

/// To look into a pipe would take its first bytes, so that is JSON.
pub(super) fn is_table(path: &Path) -> bool {
    let first =
        || open(path).ok()?.bytes().map_while(Result::ok).find(|it| !it.is_ascii_whitespace());
    path.is_file() && first().is_some_and(|byte| !b"{[".contains(&byte))
}

pub(super) fn read_json(path: &Path) -> io::Result<Vec<Entry>> {
    let values = serde_json::Deserializer::from_reader(open(path)?).into_iter::<Value>();
    let mut entries = Vec::new();
    // A last response that was cut short counts as missing.
    for value in values.take_while(|it| !it.as_ref().is_err_and(serde_json::Error::is_eof)) {
        match value {
            Ok(Value::Array(responses)) => entries.extend(responses.iter().map(Entry::of)),
            Ok(response) => entries.push(Entry::of(&response)),
            Err(cause) => refuse!("expected the JSON lines that `jet judge` prints: {cause}"),
        }
    }
    Ok(entries)
}

pub(super) fn read_table(path: &Path, input: &Input) -> io::Result<Vec<Entry>> {
    let Some(questions) = &input.options.questions else {
        let flag = Setting::Questions.set_to("FILE");
        refuse!("expected the JSON lines that `jet judge` prints; a table needs the rows' ", flag);
    };
    if input.options.columns.corrected && input.is_file(path) {
        refuse!(
            "it is the corrected table itself, whose answers are the labels; give the answers as \
             they were before the corrections"
        );
    }
    // Only the cells matter here, and every table has a first column to show.
    let columns = Columns { state: vec!["1".into()], ..Columns::default() };
    let table = Input::open(Some(path), ReadOptions { columns, ..as_table(path, input) })?;
    let columns = AnswerColumns::find(&table.header(), questions).map_err(unusable)?;
    let entry = |row: crate::Row| match columns.response(&row.cells) {
        Some(response) => Ok(Entry::of(&response)),
        None => {
            refuse!("its ", row.place(), " has neither answers as Jet writes them nor an error")
        }
    };
    table.map(|row| entry(row?)).collect()
}

/// A table holds the rows that it answers. They are read as the input's were.
pub(super) fn subjects_in_table(
    path: &Path,
    input: &Input,
    loader: &ImageLoader,
) -> io::Result<Vec<(Subject, usize)>> {
    let columns = Columns { images: input.options.columns.images.clone(), ..Columns::default() };
    let options =
        ReadOptions { columns, profile_columns: input.state_columns(), ..as_table(path, input) };
    let lacks_columns = |_| unusable("it lacks the columns that the model sees of the input");
    let rows = Input::open(Some(path), options).map_err(lacks_columns)?.zip(0..);
    rows.map(|(row, place)| Ok((Subject::of_row(&row?, loader), place))).collect()
}

fn as_table(path: &Path, input: &Input) -> ReadOptions {
    let format = InputFormat::of_path(path).filter(|&it| it == InputFormat::Tsv);
    let questions = input.options.questions.clone().unwrap_or_default();
    let options = ReadOptions::states(format.unwrap_or(InputFormat::Csv), questions);
    ReadOptions { mode: input.options.mode, infers_labels: false, ..options }
}

/// A run on a model that reads only text skipped a folder's images.
pub fn leave_out_unseen_images(answers: &Path, input: &mut Input) {
    let has_projector = || Sidecar::read(answers).is_ok_and(|it| it.had_projector());
    let counts_images = || {
        let lines = open(answers).into_iter().flat_map(BufRead::lines);
        lines.map_while(Result::ok).any(|line| line.contains("\"image_input_tokens\""))
    };
    if input.texts_and_images().1 > 0 && !has_projector() && !counts_images() {
        input.leave_out_images();
    }
}
