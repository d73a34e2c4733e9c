//! How much of an output file that a run left behind is whole.

use std::io::{self, BufRead, BufReader, Read};

use serde::Deserialize;
use serde::de::IgnoredAny;

use crate::faults::unusable;
use crate::output::{OutputFormat, RowEncoder};

/// The whole rows at the start of an output.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
pub struct Finished {
    pub rows: u64,
    pub failed: u64,
    /// Their length with the header. It is zero if the header is not whole.
    pub bytes: u64,
}

#[derive(Deserialize)]
struct Line {
    answers: Option<IgnoredAny>,
    error: Option<IgnoredAny>,
}

/// Only the last row may be broken. Anything else is not what a stopped run leaves, and an error.
pub fn count_finished(output: impl Read, encoder: &RowEncoder) -> io::Result<Finished> {
    let mut output = BufReader::new(output);
    let header = encoder.header();
    let mut row = Vec::new();
    output.by_ref().take(header.len() as u64).read_to_end(&mut row)?;
    if !header.starts_with(&row) {
        return Err(unusable("its header is not the one that this run writes"));
    }
    if row.len() < header.len() {
        return Ok(Finished::default());
    }
    let mut finished = Finished { bytes: header.len() as u64, ..Finished::default() };
    while read_row(&mut output, encoder.format(), &mut row)? {
        let Some(is_failure) = is_failure(&row, encoder) else {
            let number = finished.rows + 1;
            return Err(unusable(format!("its row {number} is not one of Jet's")));
        };
        finished.rows += 1;
        finished.failed += u64::from(is_failure);
        finished.bytes += row.len() as u64;
    }
    Ok(finished)
}

/// Returns whether a whole row was there.
fn read_row(
    output: &mut impl BufRead,
    format: OutputFormat,
    row: &mut Vec<u8>,
) -> io::Result<bool> {
    row.clear();
    let mut in_quotes = false;
    loop {
        let start = row.len();
        output.read_until(b'\n', row)?;
        if !row[start..].ends_with(b"\n") {
            return Ok(false);
        }
        let quotes = row[start..].iter().filter(|&&byte| byte == b'"').count();
        in_quotes ^= format == OutputFormat::Csv && quotes % 2 == 1;
        if !in_quotes {
            return Ok(true);
        }
    }
}

/// `None` for a row that Jet does not write.
fn is_failure(row: &[u8], encoder: &RowEncoder) -> Option<bool> {
    let Some(columns) = &encoder.columns else {
        let line: Line = serde_json::from_slice(row).ok()?;
        return (line.answers.is_some() != line.error.is_some()).then_some(line.error.is_some());
    };
    let mut reader = csv::ReaderBuilder::new().has_headers(false).from_reader(row);
    let cells = reader.byte_records().next()?.ok()?;
    (cells.len() == columns.len()).then(|| !cells[columns.len() - 1].is_empty())
}
