//! The sidecar that says what an output file was made from, so that `--resume` can continue it.

use std::fs::{self, File};
use std::io::{self, ErrorKind};
use std::path::{Path, PathBuf};

use anyhow::{Context, bail, ensure};
use jet_formats::{Finished, Questions, ReadOptions, RowEncoder};
use serde::{Deserialize, Serialize};
use serde_json::{Map, Value, json};
use sha2::{Digest, Sha256};

use crate::output_file::OutputFile;

const FORMAT_VERSION: u64 = 1;
const START_AGAIN: &str = "or leave out --resume to start again";

/// Everything that decides an output's rows.
#[derive(Serialize, Deserialize)]
pub struct Sidecar {
    format_version: u64,
    /// Known before a model is loaded.
    files: Map<String, Value>,
    engine: Value,
}

impl Sidecar {
    pub fn of_files(input: &Path, options: &ReadOptions, encoder: &RowEncoder) -> io::Result<Self> {
        let mut digest = Sha256::new();
        io::copy(&mut File::open(input)?, &mut digest)?;
        let files = [
            ("input", json!(hex::encode(digest.finalize()))),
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

    fn read(output: &Path) -> anyhow::Result<Self> {
        let path = Self::path(output);
        let bytes = match fs::read(&path) {
            Err(error) if error.kind() == ErrorKind::NotFound => bail!(
                "{} is missing, so what it was made from is unknown; restore that file, {START_AGAIN}",
                path.display()
            ),
            read => read.with_context(|| format!("cannot read {}", path.display()))?,
        };
        let damaged = || format!("{} is damaged; restore it, {START_AGAIN}", path.display());
        let value: Value = serde_json::from_slice(&bytes).with_context(damaged)?;
        let version = value["format_version"].as_u64().with_context(damaged)?;
        ensure!(
            version == FORMAT_VERSION,
            "{} has format {version}, and this Jet reads {FORMAT_VERSION}; \
             use the Jet that wrote it, {START_AGAIN}",
            path.display()
        );
        serde_json::from_value(value).with_context(damaged)
    }

    /// For an output that has no rows yet, so a write that is cut short does no harm.
    pub fn write(&self, output: &Path) -> anyhow::Result<()> {
        let path = Self::path(output);
        let write = || {
            let mut file = File::create(&path)?;
            io::Write::write_all(&mut file, format!("{:#}\n", json!(self)).as_bytes())?;
            file.sync_all()
        };
        write().with_context(|| format!("cannot write {}", path.display()))
    }

    /// For an output whose new rows could not be resumed, which an old sidecar must not vouch for.
    pub fn remove(output: &Path) {
        let _ = fs::remove_file(Self::path(output));
    }
}

/// What an earlier run left behind.
pub struct Earlier {
    pub finished: Finished,
    sidecar: Sidecar,
}

impl Earlier {
    /// Checks all that needs no model. `None` means that there is nothing to continue.
    pub fn find(
        output: &OutputFile,
        now: &Sidecar,
        encoder: &RowEncoder,
    ) -> anyhow::Result<Option<Self>> {
        let Some(file) = output.regular_file() else { return Ok(None) };
        if file.metadata()?.len() == 0 {
            return Ok(None);
        }
        let sidecar = Sidecar::read(output.path())?;
        refuse_differences(&sidecar.files, &now.files)?;
        let finished = jet_formats::count_finished(file, encoder)
            .map_err(|cause| anyhow::anyhow!("{cause}; restore the file, {START_AGAIN}"))?;
        Ok(Some(Self { finished, sidecar }))
    }

    pub fn fingerprint(&self) -> Value {
        self.sidecar.engine.clone()
    }

    pub fn check_engine(&self, now: &Sidecar) -> anyhow::Result<()> {
        let settings = |sidecar: &Sidecar| sidecar.engine.as_object().cloned().unwrap_or_default();
        refuse_differences(&settings(&self.sidecar), &settings(now))
    }
}

/// A setting that is absent counts as null, so that a later release can add optional ones.
fn refuse_differences(then: &Map<String, Value>, now: &Map<String, Value>) -> anyhow::Result<()> {
    let names = then.keys().chain(now.keys().filter(|name| !then.contains_key(*name)));
    let describe = |name: &String| {
        let [before, after] = [then, now].map(|side| side.get(name).unwrap_or(&Value::Null));
        let is_readable = !before.is_null() && before.to_string().len() <= 40;
        let was = if is_readable { format!(" (it was {before})") } else { String::new() };
        (before != after).then(|| format!("{}{was}", name.replace('_', " ")))
    };
    let differences: Vec<_> = names.filter_map(describe).collect();
    ensure!(
        differences.is_empty(),
        "this run differs from the one that wrote it in: {}; run as before, {START_AGAIN}",
        differences.join(", ")
    );
    Ok(())
}

/// Of what is asked, so that the file may be reformatted between runs.
fn questions_digest(questions: &Questions) -> String {
    use jet_core::Question::{Choice, Noul, Score};
    let mut digest = Sha256::new();
    for (id, question) in questions {
        let criteria = match question {
            Noul { when_true, when_false, .. } => json!([when_true, when_false]),
            Choice { options, .. } => json!(options),
            Score { levels, .. } => json!(levels),
            other => json!(format!("{other:?}")),
        };
        digest.update(json!([id, question.kind(), question.instructions(), criteria]).to_string());
    }
    hex::encode(digest.finalize())
}
