//! What a sidecar tells of saved answers.

use std::fs::File;
use std::io::{BufRead, BufReader};
use std::path::Path;

use serde_json::{Value, json};

use super::checksums::Checksums;
use super::sidecar::{Sidecar, questions_digest};
use crate::input::Input;

/// The run that wrote a file of JSON lines.
pub struct Origin(Sidecar);

impl Origin {
    /// None unless the file has a sidecar that vouches for every line.
    pub fn of(output: &Path) -> Option<Self> {
        let sidecar = Sidecar::read(output).ok()?;
        let is_vouched_for = {
            let mut recorded = sidecar.row_checksums.iter();
            let mut rows = BufReader::new(File::open(output).ok()?).split(b'\n');
            rows.all(|row| {
                row.is_ok_and(|row| Some(Checksums::of_row(&row).as_bytes()) == recorded.next())
            })
        };
        is_vouched_for.then_some(Self(sidecar))
    }

    /// Its engine's fingerprint.
    pub fn engine(&self) -> &Value {
        &self.0.engine
    }

    /// False where that cannot be told.
    pub fn read_other_rows(&self, input: &Input) -> bool {
        input
            .digest()
            .ok()
            .flatten()
            .is_some_and(|now| self.0.files.get("input") != Some(&json!(now)))
    }

    /// False where either run's rows have questions of their own.
    pub fn asked_other_questions(&self, input: &Input) -> bool {
        let then = self.0.files.get("questions").and_then(Value::as_str);
        then.zip(input.options.questions.as_ref())
            .is_some_and(|(then, now)| then != questions_digest(now))
    }
}
