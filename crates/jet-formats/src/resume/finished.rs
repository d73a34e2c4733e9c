//! The whole rows of an output that a run left behind, each checked against its row of the input.

use std::io::{self, BufRead, BufReader, Read};

use jet_core::wire::Envelope;
use jet_core::{Error, ErrorCode};
use serde::Deserialize;
use serde::de::IgnoredAny;
use serde_json::Value;

use super::checksums::Checksums;
use crate::faults::unusable;
use crate::output::{RowEncoder, as_text};
use crate::request_maker::is_empty_row;
use crate::row::Row;

/// The whole rows at the start of an output.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
pub struct Finished {
    pub rows: u64,
    pub failed: u64,
    /// Answers that nothing ties to their rows: they have no cells, no id and no checksum.
    pub unchecked: u64,
    /// Their length with the header. It is zero if the header is not whole.
    pub bytes: u64,
}

/// What a row of the output tells of where it came from.
enum Written {
    /// The error's message.
    Failure(String),
    Cells(csv::StringRecord),
    Response {
        request_id: Option<Value>,
    },
}

#[derive(Deserialize)]
struct Line {
    request_id: Option<Value>,
    answers: Option<IgnoredAny>,
    error: Option<LineError>,
}

#[derive(Deserialize)]
struct LineError {
    message: String,
}

/// Takes one row of the `input` for each of the `output`'s, and leaves the `checksums` as those of
/// the finished rows. Only the last row may be broken. Anything else is not what a stopped run
/// leaves, and an error.
pub fn match_finished(
    output: impl Read,
    encoder: &RowEncoder,
    mut input: impl Iterator<Item = io::Result<Row>>,
    checksums: &mut Checksums,
) -> io::Result<Finished> {
    let recorded = std::mem::take(checksums);
    let mut recorded = recorded.iter();
    let mut output = BufReader::new(output);
    let header = encoder.header();
    let mut bytes = Vec::new();
    output.by_ref().take(header.len() as u64).read_to_end(&mut bytes)?;
    if !header.starts_with(&bytes) {
        return Err(unusable(
            "its header is not the one that this run writes, if only in its quotes, line end or \
             byte-order mark; restore the file",
        ));
    }
    if bytes.len() < header.len() {
        return Ok(Finished::default());
    }
    let mut finished = Finished { bytes: header.len() as u64, ..Finished::default() };
    while read_row(&mut output, encoder.is_table(), &mut bytes)? {
        let number = finished.rows + 1;
        let refuse = |why: &str| {
            // The change may lie among rows above that could not be checked.
            let remedy = match finished.unchecked {
                0 => "restore the file, or delete that row and all below it",
                _ => "restore the file",
            };
            unusable(format!("its row {number} {why}; {remedy}"))
        };
        let written = Written::of(&bytes, encoder).ok_or_else(|| refuse("is not one of Jet's"))?;
        let row = input.next().transpose()?.ok_or_else(|| refuse("is past the input's end"))?;
        let checksum = recorded.next();
        let is_as_recorded = encoder.is_table() || {
            let now = checksums.add(&bytes);
            checksum.is_none_or(|then| then == now)
        };
        if !is_as_recorded || !written.is_of(&row) {
            return Err(refuse(&format!(
                "is not what was written for {} of the input, so rows have been deleted, \
                 moved or changed",
                row.place()
            )));
        }
        let is_nameless = matches!(written, Written::Response { request_id: None });
        finished.rows += 1;
        finished.failed += u64::from(matches!(written, Written::Failure(_)));
        finished.unchecked += u64::from(is_nameless && checksum.is_none());
        finished.bytes += bytes.len() as u64;
    }
    Ok(finished)
}

/// Returns whether a whole row was there.
fn read_row(output: &mut impl BufRead, is_table: bool, row: &mut Vec<u8>) -> io::Result<bool> {
    row.clear();
    let mut in_quotes = false;
    loop {
        let start = row.len();
        output.read_until(b'\n', row)?;
        if !row[start..].ends_with(b"\n") {
            return Ok(false);
        }
        let quotes = row[start..].iter().filter(|&&byte| byte == b'"').count();
        in_quotes ^= is_table && quotes % 2 == 1;
        if !in_quotes {
            return Ok(true);
        }
    }
}

/// The first release answered an empty row, and a state with an image in a chat message.
fn was_once_answered(error: &Error) -> bool {
    let is_in_state = error.field().first().is_some_and(|name| name == "state");
    is_empty_row(error) || (is_in_state && error.code() == ErrorCode::Unsupported)
}

impl Written {
    /// `None` for a row that Jet does not write.
    fn of(row: &[u8], encoder: &RowEncoder) -> Option<Self> {
        let Some(delimiter) = encoder.format().delimiter() else {
            return match serde_json::from_slice(row).ok()? {
                Line { request_id, answers: Some(_), error: None } => {
                    Some(Self::Response { request_id })
                }
                Line { answers: None, error: Some(error), .. } => {
                    Some(Self::Failure(error.message))
                }
                _ => None,
            };
        };
        // The parser drops a byte-order mark from its first line, though here it would be text.
        let row = b"\n".chain(row);
        let mut reader =
            csv::ReaderBuilder::new().delimiter(delimiter).has_headers(false).from_reader(row);
        let cells = reader.records().next()?.ok().filter(|it| it.len() == encoder.width())?;
        Some(match cells.iter().next_back()? {
            "" => Self::Cells(cells),
            error => Self::Failure(error.split_once(": ")?.1.to_owned()),
        })
    }

    fn is_of(&self, row: &Row) -> bool {
        let answerable_id = match &row.content {
            Ok(Envelope { request, .. }) => Some(&request.request_id),
            Err(rejected) => was_once_answered(&rejected.error).then_some(&rejected.request_id),
        };
        match self {
            Self::Failure(message) => message.starts_with(&format!("{}: ", row.place())),
            Self::Cells(cells) => {
                let is_same =
                    |(read, written): (&String, &str)| as_text(read).trim() == written.trim();
                row.cells.iter().zip(cells).all(is_same)
            }
            Self::Response { request_id } => answerable_id
                .is_some_and(|id| id.as_ref().filter(|it| !it.is_null()) == request_id.as_ref()),
        }
    }
}
