//! The sidecar that says what an output file was made from, so that a later run can continue it.

use std::fs::{self, File};
use std::io::{self, ErrorKind, Seek, SeekFrom, Write};
use std::path::{Path, PathBuf};

use jet_core::hash::sha256_hex;
use jet_core::{Phrase, Setting, phrase};
use serde::{Deserialize, Serialize};
use serde_json::{Map, Value, json};

use super::checksums::Checksums;
use crate::faults::{During, unusable};
use crate::names::SIDECAR_EXTENSION;
use crate::options::{Questions, Quotes, ReadOptions};
use crate::output::{OutputFormat, RowEncoder};

const FORMAT_VERSION: u64 = 1;
/// What surrounds the checksums, which come last so that they can grow in place.
const CHECKSUMS_START: &str = "\n  \"row_checksums\": \"";
const CHECKSUMS_END: &str = "\"\n}\n";

/// Everything that decides an output's rows.
#[derive(Serialize, Deserialize)]
pub struct Sidecar {
    format_version: u64,
    /// Known before a model is loaded.
    pub(super) files: Map<String, Value>,
    pub(super) engine: Value,
    #[serde(default)]
    pub(super) row_checksums: Checksums,
}

impl Sidecar {
    pub fn of_files(input_digest: String, options: &ReadOptions, encoder: &RowEncoder) -> Self {
        let files = [
            ("input", json!(input_digest)),
            ("questions", json!(options.questions.as_ref().map(questions_digest))),
            ("input_format", json!(options.format)),
            ("input_encoding", json!(options.encoding.map(|encoding| encoding.name()))),
            ("header", json!(options.header)),
            ("columns", json!(options.columns)),
            ("output_format", json!(encoder.format())),
        ];
        let if_given = [
            ("delimiter", options.delimiter.map(|it| json!(char::from(u8::from(it))))),
            ("quotes", (options.quotes != Quotes::Auto).then(|| json!(options.quotes))),
            ("output_bom", encoder.has_mark().then_some(json!(true))),
            ("review", encoder.review().map(|review| json!(review))),
        ];
        let given = if_given.into_iter().filter_map(|(name, value)| Some((name, value?)));
        let files = files.into_iter().chain(given).map(|(name, it)| (name.to_owned(), it));
        Self {
            format_version: FORMAT_VERSION,
            files: files.collect(),
            engine: Value::Null,
            row_checksums: Checksums::default(),
        }
    }

    pub fn with_engine(self, fingerprint: Value) -> Self {
        Self { engine: fingerprint, ..self }
    }

    /// Beside the file itself, whatever link it was named by.
    pub fn path(output: &Path) -> PathBuf {
        let output = output.canonicalize().unwrap_or_else(|_| output.into());
        output.with_added_extension(SIDECAR_EXTENSION)
    }

    /// Of the rows that `output` holds, if it has any and they can be continued.
    pub fn format_of(output: &Path) -> Option<OutputFormat> {
        output.metadata().ok().filter(|metadata| metadata.len() > 0)?;
        Self::read(output).ok()?.files.get("output_format")?.as_str()?.parse().ok()
    }

    pub(super) fn read(output: &Path) -> io::Result<Self> {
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
        let value: Value = serde_json::from_str(&mend_checksums(&bytes)).map_err(|_| damaged())?;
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
    pub fn write(&self, output: &Path) -> io::Result<ChecksumLog> {
        let path = Self::path(output);
        let draft = path.with_added_extension("new");
        let write = || {
            let mut file = File::create(&draft)?;
            file.write_all(format!("{:#}\n", json!(self)).as_bytes())?;
            file.sync_all()?;
            fs::rename(&draft, &path).map(|()| ChecksumLog(file))
        };
        let written = write().inspect_err(|_| drop(fs::remove_file(&draft)));
        written.during(|| format!("cannot write {}", path.display()))
    }

    /// For an output whose new rows could not be resumed, which an old sidecar must not vouch for.
    pub fn remove(output: &Path) {
        let _ = fs::remove_file(Self::path(output));
    }
}

/// A sidecar that is open for the checksums of further rows.
pub struct ChecksumLog(File);

impl ChecksumLog {
    pub fn add(&mut self, row: &[u8]) -> io::Result<()> {
        self.0.seek(SeekFrom::End(-(CHECKSUMS_END.len() as i64)))?;
        self.0.write_all((Checksums::of_row(row) + CHECKSUMS_END).as_bytes())
    }
}

/// A full disk or a power cut can leave the last checksums unfinished.
fn mend_checksums(bytes: &[u8]) -> String {
    let text = String::from_utf8_lossy(bytes);
    let Some((head, tail)) = text.split_once(CHECKSUMS_START) else { return text.into_owned() };
    let digits = tail.split(|c: char| !c.is_ascii_hexdigit()).next().unwrap_or_default();
    [head, CHECKSUMS_START, digits, CHECKSUMS_END].concat()
}

/// `remedy` says what is wrong and how to mend it.
pub(super) fn cannot_continue(remedy: impl Into<Phrase>) -> io::Error {
    unusable(phrase!(remedy, ", or leave out ", Setting::Resume, " to start again"))
}

/// Of what is asked, so that the file may be reformatted between runs.
pub(super) fn questions_digest(questions: &Questions) -> String {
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
