//! The whole rows of an output that a run left behind, each checked against its row of the input.

use std::io::{self, BufRead, BufReader, Read};

use jet_core::ErrorCode;
use jet_core::wire::Rejected;
use serde_json::Value;

use super::record::{Record, RowLog, Subject, row_checksum};
use crate::faults::{refuse, unusable};
use crate::images::ImageLoader;
use crate::output::RowEncoder;
use crate::row::Row;
use crate::text_rows::without_nuls;

/// The whole rows at the start of an output.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
pub struct Finished {
    pub rows: u64,
    pub failed: u64,
    /// Answers that nothing ties to their rows: they have no cells, no id and no checksum.
    pub unchecked: u64,
    /// Rows of a table whose answers a person may have corrected.
    pub edited: u64,
    /// Their length with the header. It is zero if the header is not whole.
    pub bytes: u64,
}

/// What a row of the output tells of where it came from.
enum Written {
    /// The error's message.
    Failure(String),
    Cells(Vec<String>),
    /// The `request_id`, or null.
    Response(Value),
}

/// Takes one row of the `input` for each of the `output`'s, and leaves the `log` as that of
/// the finished rows. Only the last row may be broken. Anything else is not what a stopped run
/// leaves, and an error.
pub fn match_finished(
    output: impl Read,
    encoder: &RowEncoder,
    mut input: impl Iterator<Item = io::Result<Row>>,
    loader: &ImageLoader,
    log: &mut RowLog,
) -> io::Result<Finished> {
    let earlier = std::mem::take(log);
    let (mut records, mut short_checks) = (earlier.records(), earlier.short_checks());
    let mut output = BufReader::new(output);
    let header = encoder.header();
    let mut bytes = Vec::new();
    output.by_ref().take(header.len() as u64).read_to_end(&mut bytes)?;
    if !header.starts_with(&bytes) {
        refuse!(
            "its header is not the one that this run writes, if only in its quotes, line end or \
             byte-order mark; restore the file"
        );
    }
    if bytes.len() < header.len() {
        return Ok(Finished::default());
    }
    let mut finished = Finished { bytes: header.len() as u64, ..Finished::default() };
    while read_row(&mut output, encoder.is_table(), &mut bytes)? {
        let number = finished.rows + 1;
        let fault = |why: &str| {
            // The change may lie among rows above that could not be checked.
            let remedy = match finished.unchecked {
                0 => "restore the file, or delete that row and all below it",
                _ => "restore the file",
            };
            unusable(format!("its row {number} {why}; {remedy}"))
        };
        let written = Written::of(&bytes, encoder).ok_or_else(|| fault("is not one of Jet's"))?;
        let row = input.next().transpose()?.ok_or_else(|| fault("is past the input's end"))?;
        let now = Record::new(&bytes, encoder, Subject::of_row(&row, loader));
        let (then, short_check) = (records.next(), short_checks.next());
        let is_unchanged =
            then.map(|it| it.written == now.written).or(short_check.map(|it| it(&bytes)));
        let is_as_recorded = encoder.is_table() || is_unchanged != Some(false);
        let place = row.place();
        if !is_as_recorded || !written.is_of(&row, encoder) {
            return Err(fault(&format!(
                "is not what was written for {place} of the input, so rows have been deleted, \
                 moved or changed"
            )));
        }
        let has_failed = matches!(written, Written::Failure(_));
        if !has_failed && then.is_some_and(|then| then.subject.state != now.subject.state) {
            refuse!(
                "an image of {place} of the input is gone, or is not the one that its row {number} \
                 answers; restore the image, or delete that row and all below it"
            );
        }
        // A kill can come between a row and its record, but only the last row's.
        let is_last = !earlier.is_empty() && output.fill_buf()?.is_empty();
        let may_be_edited = encoder.is_table() && !is_unchanged.unwrap_or(is_last);
        log.add(
            then.unwrap_or(Record { written: if may_be_edited { 0 } else { now.written }, ..now }),
        );
        let is_nameless = matches!(written, Written::Response(Value::Null));
        finished.rows += 1;
        finished.failed += u64::from(has_failed);
        finished.unchecked += u64::from(is_nameless && is_unchanged.is_none());
        finished.edited += u64::from(may_be_edited);
        finished.bytes += bytes.len() as u64;
    }
    if is_edited(&bytes, encoder, records.next()) {
        let number = finished.rows + 1;
        refuse!(
            "its row {number} has answers, but lacks a closing quote or its line end; add that"
        );
    }
    Ok(finished)
}

/// Whether the `rest` of a table, which is no whole row, is a person's work and not a row that was
/// cut short: it holds answered rows, and other ones than the record's.
fn is_edited(rest: &[u8], encoder: &RowEncoder, then: Option<Record>) -> bool {
    let mut lines = rest.split(|&byte| byte == b'\n').chain([rest]);
    then.is_none_or(|then| then.written != row_checksum(rest))
        && lines.any(|it| encoder.is_answered(it))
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
fn was_once_answered(row: &Row, Rejected { error, .. }: &Rejected) -> bool {
    let is_in_state = error.field().first().is_some_and(|name| name == "state");
    row.is_blank || (is_in_state && error.code() == ErrorCode::Unsupported)
}

impl Written {
    /// `None` for a row that Jet does not write.
    fn of(row: &[u8], encoder: &RowEncoder) -> Option<Self> {
        if !encoder.is_table() {
            let line: Value = serde_json::from_slice(row).ok()?;
            return match (&line["answers"], &line["error"]) {
                (Value::Null, error) => Some(Self::Failure(error["message"].as_str()?.into())),
                (_, Value::Null) => Some(Self::Response(line["request_id"].clone())),
                _ => None,
            };
        }
        let cells = encoder.cells_of(row)?;
        Some(match cells.last()?.as_str() {
            "" => Self::Cells(cells),
            error => Self::Failure(error.split_once(": ")?.1.to_owned()),
        })
    }

    fn is_of(&self, row: &Row, encoder: &RowEncoder) -> bool {
        match self {
            Self::Failure(message) => message.starts_with(&format!("{}: ", row.place())),
            Self::Cells(cells) => {
                // Earlier versions wrote `\n` for any line end, and left a cell that looked guarded.
                let plain = |cell: &str| {
                    let cell = cell.trim_start_matches(['\'', ' ']).trim();
                    without_nuls(cell.replace("\r\n", "\n").replace('\r', "\n"))
                };
                let is_same = |(read, written): (&String, &String)| {
                    plain(encoder.cut(read).as_ref().unwrap_or(read)) == plain(written)
                };
                row.cells.iter().zip(cells).all(is_same)
            }
            Self::Response(id) => {
                row.request_id().unwrap_or_default() == *id
                    && row.content.as_ref().err().is_none_or(|it| was_once_answered(row, it))
            }
        }
    }
}
