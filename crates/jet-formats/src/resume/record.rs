//! What a sidecar holds about each row. A response need not say which row it answers, nor a row
//! what its images showed. Sidecars hold these checksums: never change them.

use std::collections::BTreeMap;

use itertools::Itertools;
use jet_core::hash::{sha256, sha256_hex};
use jet_core::profile::Scope;
use jet_core::{Image, Request};
use serde::{Deserialize, Serialize};
use serde_json::{Value, json};

use crate::images::ImageLoader;
use crate::output::RowEncoder;
use crate::row::Row;

const DIGITS: usize = 16;
const SHORT_DIGITS: usize = 8;

/// Checksums of what a row asked the model. They are zero for a row that was no request.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
pub struct Subject {
    /// With the images.
    pub(crate) state: u64,
    pub(crate) questions: u64,
}

impl Subject {
    /// The `images` are None if they could not be read.
    pub fn new(request: &Request, images: Option<&[Image]>) -> Self {
        let describe = |image: &Image| json!([image.id, sha256_hex(&image.bytes)]);
        let images = images.map(|images| images.iter().map(describe).collect::<Value>());
        let questions: BTreeMap<_, _> = request
            .questions
            .iter()
            .map(|(id, it)| (id, Scope::Question.fingerprint(it)))
            .collect();
        Self {
            state: checksum(format!("[{},{}]", request.state, json!(images))),
            questions: checksum(json!(questions).to_string()),
        }
    }

    /// Reads the row's images.
    pub fn of_row(row: &Row, loader: &ImageLoader) -> Self {
        let Ok(envelope) = &row.content else { return Self::default() };
        Self::new(&envelope.request, loader.load(&envelope.images).ok().as_deref())
    }
}

/// The checksums of one row of an output.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct Record {
    /// Of the row as it was written, or zero where that is not known.
    pub(crate) written: u64,
    pub(crate) subject: Subject,
    /// Of its probabilities alone, which stay the same when a spreadsheet or `jq` saves it again.
    pub(crate) probabilities: u64,
}

impl Record {
    pub fn new(row: &[u8], encoder: &RowEncoder, subject: Subject) -> Self {
        let probabilities = encoder.response_of(row).as_ref().map_or(0, probabilities_checksum);
        Self { written: row_checksum(row), subject, probabilities }
    }

    pub(super) fn to_hex(self) -> String {
        let parts = [self.written, self.subject.state, self.subject.questions, self.probabilities];
        parts.map(|part| format!("{part:0DIGITS$x}")).concat()
    }
}

/// In the order of the rows, as strings of hexadecimal digits.
#[derive(Clone, Debug, Default, Serialize, Deserialize)]
pub struct RowLog {
    /// What sidecars had before records, for JSON lines: the first half of each `written`.
    #[serde(default, skip_serializing)]
    row_checksums: String,
    #[serde(default)]
    row_records: String,
}

impl RowLog {
    pub fn add(&mut self, record: Record) {
        self.row_records += &record.to_hex();
    }

    pub(crate) fn is_empty(&self) -> bool {
        self.row_records.is_empty()
    }

    pub(crate) fn records(&self) -> impl Iterator<Item = Record> {
        numbers(&self.row_records, DIGITS).tuples().map(
            |(written, state, questions, probabilities)| Record {
                written,
                subject: Subject { state, questions },
                probabilities,
            },
        )
    }

    /// For each row in turn, tells whether it is the one that a sidecar without records has there.
    pub(crate) fn short_checks(&self) -> impl Iterator<Item = impl Fn(&[u8]) -> bool> {
        numbers(&self.row_checksums, SHORT_DIGITS)
            .map(|it| move |row: &[u8]| row_checksum(row) >> 32 == it)
    }
}

fn numbers(hex: &str, digits: usize) -> impl Iterator<Item = u64> {
    let chunks = hex.as_bytes().chunks_exact(digits);
    chunks.map_while(|chunk| u64::from_str_radix(str::from_utf8(chunk).ok()?, 16).ok())
}

/// Spaces and line ends do not count, since editors change them.
pub(super) fn row_checksum(row: &[u8]) -> u64 {
    checksum(row.iter().copied().filter(|it| !it.is_ascii_whitespace()).collect::<Vec<_>>())
}

/// A failure has no probabilities, so its message is hashed.
pub(crate) fn probabilities_checksum(response: &Value) -> u64 {
    let mut probabilities = BTreeMap::new();
    for (id, answer) in response["answers"].as_object().into_iter().flatten() {
        let by_key = answer["probabilities"].as_object().into_iter().flatten();
        let mut own: BTreeMap<_, _> = by_key.map(|(key, it)| (key.as_str(), it.as_f64())).collect();
        own.extend(answer.get("noul").map(|it| ("true", it.as_f64())));
        probabilities.insert(id, own);
    }
    checksum(json!([probabilities, response["error"]["message"]]).to_string())
}

fn checksum(bytes: impl AsRef<[u8]>) -> u64 {
    sha256(bytes)[..8].iter().fold(0, |number, &byte| number << 8 | u64::from(byte))
}
