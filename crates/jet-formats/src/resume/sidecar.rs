//! The sidecar that says what an output file was made from, so that a later run can continue it.

use std::fs::{self, File};
use std::io::{self, ErrorKind};
use std::path::{Path, PathBuf};

use jet_core::hash::{sha256_hex, sha256_hex_of_reader};
use jet_core::{Phrase, Setting, phrase};
use serde::{Deserialize, Serialize};
use serde_json::{Map, Value, json};

use crate::faults::{During, unusable};
use crate::{Questions, ReadOptions, RowEncoder};

const FORMAT_VERSION: u64 = 1;

/// Everything that decides an output's rows.
#[derive(Serialize, Deserialize)]
pub struct Sidecar {
    format_version: u64,
    /// Known before a model is loaded.
    pub(super) files: Map<String, Value>,
    pub(super) engine: Value,
}

impl Sidecar {
    pub fn of_files(input: &Path, options: &ReadOptions, encoder: &RowEncoder) -> io::Result<Self> {
        let files = [
            ("input", json!(sha256_hex_of_reader(File::open(input)?)?)),
            ("questions", json!(options.questions.as_ref().map(questions_digest))),
            ("input_format", json!(options.format)),
            ("input_encoding", json!(options.encoding.map(|encoding| encoding.name()))),
            ("header", json!(options.header)),
            ("columns", json!(options.columns)),
            ("output_format", json!(encoder.format())),
        ];
        let files = files.into_iter().map(|(name, value)| (name.to_owned(), value)).collect();
        Ok(Self { format_version: FORMAT_VERSION, files, engine: Value::Null })
    }

    pub fn with_engine(self, fingerprint: Value) -> Self {
        Self { engine: fingerprint, ..self }
    }

    /// Beside the file itself, whatever link it was named by.
    pub fn path(output: &Path) -> PathBuf {
        let mut path = output.canonicalize().unwrap_or_else(|_| output.into()).into_os_string();
        path.push(".jet-resume");
        path.into()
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
        let value: Value = serde_json::from_slice(&bytes).map_err(|_| damaged())?;
        let version = value["format_version"].as_u64().ok_or_else(damaged)?;
        if version != FORMAT_VERSION {
            return Err(cannot_continue(format!(
                "{name} has format {version}, and this Jet reads {FORMAT_VERSION}; \
                 use the Jet that wrote it"
            )));
        }
        serde_json::from_value(value).map_err(|_| damaged())
    }

    /// For an output that has no rows yet, so a write that is cut short does no harm.
    pub fn write(&self, output: &Path) -> io::Result<()> {
        let path = Self::path(output);
        let write = || {
            let mut file = File::create(&path)?;
            io::Write::write_all(&mut file, format!("{:#}\n", json!(self)).as_bytes())?;
            file.sync_all()
        };
        write().during(|| format!("cannot write {}", path.display()))
    }

    /// For an output whose new rows could not be resumed, which an old sidecar must not vouch for.
    pub fn remove(output: &Path) {
        let _ = fs::remove_file(Self::path(output));
    }
}

/// `remedy` says what is wrong and how to mend it.
pub(super) fn cannot_continue(remedy: impl Into<Phrase>) -> io::Error {
    unusable(phrase!(remedy, ", or leave out ", Setting::Resume, " to start again"))
}

/// Of what is asked, so that the file may be reformatted between runs.
fn questions_digest(questions: &Questions) -> String {
    use jet_core::Question::{Choice, Noul, Score};
    let mut asked = String::new();
    for (id, question) in questions {
        let criteria = match question {
            Noul { when_true, when_false, .. } => json!([when_true, when_false]),
            Choice { options, .. } => json!(options),
            Score { levels, .. } => json!(levels),
            other => json!(format!("{other:?}")),
        };
        asked += &json!([id, question.kind(), question.instructions(), criteria]).to_string();
    }
    sha256_hex(asked)
}
