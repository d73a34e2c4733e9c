//! The sidecar that says what an output file was made from, so that a later run can continue it.

use std::fs::{self, File};
use std::io::{self, ErrorKind, Seek, SeekFrom, Write};
use std::ops::Not;
use std::path::{Path, PathBuf};

use itertools::Itertools;
use jet_core::hash::sha256_hex;
use jet_core::{Fingerprint, Phrase, Setting, phrase};
use serde::{Deserialize, Serialize};
use serde_json::{Map, Value, json};

use super::record::{Record, RowLog};
use crate::faults::{During, unusable};
use crate::input::Input;
use crate::names::{JOURNAL_EXTENSION, SIDECAR_EXTENSION, extension};
use crate::options::{Columns, Header, InputFormat, Questions, Quotes};
use crate::output::{self, OutputFormat, Review, RowEncoder};
use crate::sample::Sample;

const FORMAT_VERSION: u64 = 1;
/// What surrounds the rows' log, which comes last so that it can grow in place.
const LOG_STARTS: [&str; 2] = ["\n  \"row_records\": \"", "\n  \"row_checksums\": \""];
const LOG_END: &str = "\"\n}\n";

/// Everything that decides an output's rows.
#[derive(Serialize, Deserialize)]
pub struct Sidecar {
    format_version: u64,
    pub files: FileSettings,
    /// None for rows that no engine gave.
    pub engine: Option<Fingerprint>,
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub finished: Option<Completion>,
    /// Present while the rows are in a journal.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub pending: Option<Pending>,
    #[serde(flatten)]
    pub rows: RowLog,
}

/// What is known of a run before its model is loaded.
#[derive(Default, Serialize, Deserialize)]
#[serde(default)]
pub struct FileSettings {
    /// A hash, as `questions` is. A stream has none.
    pub input: Option<String>,
    pub questions: Option<String>,
    input_format: InputFormat,
    input_encoding: Option<String>,
    pub header: Header,
    pub columns: Columns,
    pub output_format: OutputFormat,
    #[serde(skip_serializing_if = "Option::is_none")]
    delimiter: Option<char>,
    #[serde(skip_serializing_if = "Option::is_none")]
    quotes: Option<Quotes>,
    #[serde(skip_serializing_if = "Not::not")]
    pub output_bom: bool,
    #[serde(skip_serializing_if = "Not::not")]
    pub hides_labels: bool,
    #[serde(skip_serializing_if = "Option::is_none")]
    review: Option<Review>,
    #[serde(skip_serializing_if = "Option::is_none")]
    sheet: Option<String>,
    #[serde(skip_serializing_if = "Option::is_none")]
    split: Option<String>,
    #[serde(skip_serializing_if = "Option::is_none")]
    pub sample: Option<Sample>,
    #[serde(skip_serializing_if = "Option::is_none")]
    pub agreement: Option<f64>,
    /// With an agreement, whose heads depend on them, the seed and any limit on the rows.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub seed: Option<u64>,
    #[serde(skip_serializing_if = "Option::is_none")]
    pub limit: Option<u64>,
    /// Only for a folder.
    #[serde(skip_serializing_if = "Not::not")]
    reads_documents: bool,
    /// The settings of a later release, which make it differ from any run of this one.
    #[serde(flatten)]
    unknown: Map<String, Value>,
}

/// An output as its run left it on reaching the end of its input.
#[derive(Serialize, Deserialize)]
pub struct Completion {
    pub rows: u64,
    /// None if the run continued rows that someone may have changed.
    pub sha256: Option<String>,
}

/// A run whose rows are still in their journal.
#[derive(Clone, Serialize, Deserialize)]
pub struct Pending {
    /// The hash of the output that the run found, if there was one. No other is replaced.
    pub replaces: Option<String>,
    /// Whether the journal began as the rows of that output.
    pub continues: bool,
}

impl Sidecar {
    /// A stream has no `input_digest`.
    pub fn of_files(input_digest: Option<String>, input: &Input, encoder: &RowEncoder) -> Self {
        let options = &input.options;
        let files = FileSettings {
            input: input_digest,
            questions: options.questions.as_ref().map(questions_digest),
            input_format: options.format,
            input_encoding: options.encoding.map(|encoding| encoding.name().into()),
            header: options.header,
            columns: options.columns.clone(),
            output_format: encoder.format,
            delimiter: options.delimiter.map(|it| u8::from(it).into()),
            quotes: Some(options.quotes).filter(|&quotes| quotes != Quotes::Auto),
            output_bom: encoder.has_mark,
            hides_labels: options.hides_likely_labels,
            review: encoder.extra.review,
            sheet: options.sheet.clone(),
            split: options.split.as_ref().map(ToString::to_string),
            reads_documents: options.reads_documents && input.is_folder(),
            sample: options.sample,
            ..FileSettings::default()
        };
        let rows = RowLog::default();
        Self {
            format_version: FORMAT_VERSION,
            files,
            engine: None,
            finished: None,
            pending: None,
            rows,
        }
    }

    pub fn is_resumable(&self) -> bool {
        self.files.input.is_some() && self.engine.is_some()
    }

    /// Whether its model could see images.
    pub fn had_projector(&self) -> bool {
        self.engine.as_ref().is_some_and(|engine| engine.projector_sha256.is_some())
    }

    /// Beside the file itself, whatever link it was named by. A journal has its output's.
    pub fn path(output: &Path) -> PathBuf {
        let output = output.canonicalize().unwrap_or_else(|_| output.into());
        let is_journal = extension(&output) == JOURNAL_EXTENSION;
        if is_journal { output.with_extension("") } else { output }
            .with_added_extension(SIDECAR_EXTENSION)
    }

    pub fn read(output: &Path) -> io::Result<Self> {
        let path = Self::path(output);
        let name = path.display();
        let bytes = match fs::read(&path) {
            Err(error) if error.kind() == ErrorKind::NotFound => {
                return Err(cannot_continue(format!(
                    "{name} is missing, so what it was made from is unknown; restore that file"
                )));
            }
            read => read.during(|| format!("cannot read {name}"))?,
        };
        let damaged = || cannot_continue(format!("{name} is damaged; restore it"));
        let value: Value = serde_json::from_str(&mend_log(&bytes)).map_err(|_| damaged())?;
        let version = value["format_version"].as_u64().ok_or_else(damaged)?;
        if version != FORMAT_VERSION {
            return Err(cannot_continue(format!(
                "{name} has format {version}, and this Jet reads {FORMAT_VERSION}; \
                 use the Jet that wrote it"
            )));
        }
        serde_json::from_value(value).map_err(|_| damaged())
    }

    /// Replaces the sidecar in one step, since the output's rows may depend on it.
    pub fn write(&self, output: &Path) -> io::Result<File> {
        let (path, text) = (Self::path(output), format!("{:#}\n", json!(self)));
        output::replace(&path, &text).during(|| format!("cannot write {}", path.display()))
    }

    /// Extends the log in the file that `write` gave.
    pub fn add_record(file: &mut File, record: Record) -> io::Result<()> {
        file.seek(SeekFrom::End(-(LOG_END.len() as i64)))?;
        file.write_all((record.to_hex() + LOG_END).as_bytes())
    }
}

/// False if the `answers` to a folder's files come from a release that skipped documents, and read a
/// web page or an e-mail as it stands. They only fit the folder when it is read so again.
pub fn reads_documents(input: &Path, answers: &Path) -> bool {
    let is_older = || Sidecar::read(answers).is_ok_and(|it| !it.files.reads_documents);
    !(input.is_dir() && is_older())
}

/// A setting that is absent counts as null, so that a later release can add optional ones.
pub fn refuse_differences<T: Serialize>(then: &T, now: &T) -> io::Result<()> {
    let (then, now) = (json!(then), json!(now));
    let names = [&then, &now].into_iter().filter_map(Value::as_object).flat_map(Map::keys);
    let describe = |name: &String| {
        let is_readable = !then[name].is_null() && then[name].to_string().len() <= 40;
        let was = if is_readable { format!(" (it was {})", then[name]) } else { String::new() };
        name.replace('_', " ") + &was
    };
    let differences = names.unique().filter(|&it| then[it] != now[it]).map(describe).join(", ");
    if differences.is_empty() {
        return Ok(());
    }
    Err(cannot_continue(format!(
        "this run differs from the one that wrote it in: {differences}; run as before"
    )))
}

/// A full disk or a power cut can leave the last records unfinished.
fn mend_log(bytes: &[u8]) -> String {
    let text = String::from_utf8_lossy(bytes);
    let mended = LOG_STARTS.into_iter().find_map(|start| {
        let (head, tail) = text.split_once(start)?;
        let digits = tail.split(|c: char| !c.is_ascii_hexdigit()).next()?;
        Some([head, start, digits, LOG_END].concat())
    });
    mended.unwrap_or_else(|| text.into_owned())
}

/// `remedy` says what is wrong and how to mend it.
pub fn cannot_continue(remedy: impl Into<Phrase>) -> io::Error {
    let (overwrite, resume) = (Setting::Overwrite, Setting::Resume);
    unusable(phrase!(remedy, ", or start again with ", overwrite, " in place of ", resume))
}

/// Of what is asked, so that the file may be reformatted between runs.
pub fn questions_digest(questions: &Questions) -> String {
    use jet_core::Question::{Choice, Noul, Score, Tags};
    let mut asked = String::new();
    for (id, question) in questions {
        let criteria = match question {
            Noul { when_true, when_false, .. } => json!([when_true, when_false]),
            Choice { options, .. } | Tags { options, .. } => json!(options),
            Score { levels, .. } => json!(levels),
            other => json!(format!("{other:?}")),
        };
        asked += &json!([id, question.kind(), question.instructions(), criteria]).to_string();
    }
    sha256_hex(asked)
}
