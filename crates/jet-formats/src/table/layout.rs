//! Chooses a table's delimiter and header from its first lines, or says what would settle them.

use std::io::{self, Read};

use jet_core::{Setting, phrase};

use super::header::{self, Found};
use super::record::{Fault, Record, RecordReader};
use crate::faults::unusable;
use crate::options::{Delimiter, Header, InputFormat, ReadOptions};
use crate::text::{Text, Wait};

const SAMPLE_LINES: usize = 50;
const SAMPLE_BYTES: usize = 1024 * 1024;
const DELIMITERS: [u8; 4] = *b",;\t|";

pub struct Layout {
    /// Knows the delimiter, and what the sample has shown of the quotes.
    pub reader: RecordReader,
    /// One if it starts with Excel's `sep=;`, which that shows as no row.
    pub separator_lines: u64,
    /// The line that the header is on, or the first row if there is no header.
    pub first_line: u64,
    /// Some of the rows that follow that line.
    pub sample: Vec<Record>,
}

/// The sample as one delimiter splits it.
struct Reading {
    reader: RecordReader,
    rows: Vec<Record>,
    found: Found,
}

/// Consumes only Excel's `sep=;` line, and the lines above a header that the user has placed.
/// `names` are columns that the header is known to have.
pub fn detect(
    text: &mut Text<impl Read>,
    options: &ReadOptions,
    names: &[&str],
) -> io::Result<Layout> {
    let given = options.delimiter.map(u8::from).or(take_separator_line(text)?);
    let separator_lines = text.line() - 1;
    let wanted_line = if let Header::OnLine(line) = options.header { line } else { 1 };
    while text.line() < wanted_line && text.peek(0)?.is_some() {
        text.skip_line()?;
    }
    let length = sample_length(text)?;
    let is_cut = !text.has_ended() || length < text.ahead().len();
    let sample = &text.ahead()[..length];
    let read = |delimiter| {
        let mut reader = RecordReader::new(delimiter, options.quotes, options.max_line_bytes);
        reader.learn_escapes(sample)?;
        Reading::new(reader, Text::of_decoded(sample, text.line()), is_cut, options.header, names)
    };
    let reading = match given {
        Some(delimiter) => read(Some(delimiter))?,
        None => {
            let present = DELIMITERS.into_iter().filter(|delimiter| sample.contains(delimiter));
            let readings = present.map(|it| read(Some(it))).collect::<io::Result<_>>()?;
            choose(readings, read(None)?, options, names)?
        }
    };
    reading.into_layout(text.line(), separator_lines)
}

/// A table of one column has no delimiter, and its commas are text.
fn choose(
    mut readings: Vec<Reading>,
    one_column: Reading,
    options: &ReadOptions,
    names: &[&str],
) -> io::Result<Reading> {
    readings.retain(|reading| reading.splits_a_table(options.header));
    if one_column.has_columns(names) || readings.iter().any(|it| it.has_columns(names)) {
        readings.retain(|reading| reading.has_columns(names));
    }
    let rank = |reading: &Reading| {
        let is_sure = reading.is_regular() && matches!(reading.found, Found::Header(_));
        let is_tight = !reading.table()[0].reads_as_prose();
        let is_expected = options.format == InputFormat::Tsv && reading.delimiter() == b'\t';
        (is_sure, is_sure && is_tight, reading.fitting(), is_tight, is_expected)
    };
    readings.sort_by_key(rank);
    if let [.., second, best] = &readings[..]
        && rank(second) == rank(best)
    {
        let [one, other] = [second, best].map(|it| Delimiter::quoted(it.delimiter()));
        return Err(unusable(phrase!(
            "its columns could be split at {one} or at {other}; choose with ",
            Setting::Delimiter,
        )));
    }
    Ok(readings.pop().unwrap_or(one_column))
}

impl Reading {
    fn new(
        mut reader: RecordReader,
        mut sample: Text<io::Empty>,
        is_cut: bool,
        header: Header,
        names: &[&str],
    ) -> io::Result<Self> {
        let mut rows = Vec::new();
        let mut habits = reader.habits;
        while let Some(record) = reader.read(&mut sample)? {
            // The sample may end inside a quoted cell, which then only seems broken.
            if is_cut && reader.cells.has_run_out {
                reader.habits = habits;
                rows.extend(rows.is_empty().then_some(record));
                break;
            }
            habits = reader.habits;
            rows.extend(Some(record).filter(|record| !record.is_filler()));
        }
        let is_open = header == Header::Detect && !rows.is_empty();
        let found = if is_open { header::find(&rows, names) } else { Found::Header(0) };
        Ok(Self { reader, rows, found })
    }

    fn delimiter(&self) -> u8 {
        self.reader.delimiter.unwrap_or_default()
    }

    /// The header, or the row that may be it, and the rows below.
    fn table(&self) -> &[Record] {
        let (Found::Header(first) | Found::FirstOr(first)) = self.found;
        &self.rows[first..]
    }

    fn has_columns(&self, names: &[&str]) -> bool {
        !names.is_empty() && self.table().first().is_some_and(|header| header.has_all(names))
    }

    fn fitting(&self) -> usize {
        let table = self.table();
        let is_sound = |row: &Record| row.fault != Some(Fault::UnclosedQuote);
        table.iter().filter(|row| is_sound(row) && row.fits(&table[0])).count()
    }

    fn is_regular(&self) -> bool {
        self.fitting() * 2 > self.table().len()
    }

    /// Rows may lack their last cells, so a header is proof enough unless it reads as a sentence.
    fn splits_a_table(&self, header: Header) -> bool {
        self.table().first().is_some_and(|first| {
            let is_proof = header != Header::Absent && !first.reads_as_prose();
            first.cells.len() > 1
                && first.fault != Some(Fault::UnclosedQuote)
                && (is_proof || self.is_regular())
        })
    }

    fn into_layout(mut self, sample_line: u64, separator_lines: u64) -> io::Result<Layout> {
        let first = match self.found {
            Found::Header(first) => first,
            Found::FirstOr(rival) => return Err(self.doubt(&self.rows[rival])),
        };
        let first_line = self.rows.get(first).map_or(sample_line, |row| row.line);
        let sample = self.rows.drain(..).skip(first + 1).filter(|it| it.fault.is_none()).collect();
        Ok(Layout { reader: self.reader, separator_lines, first_line, sample })
    }

    fn doubt(&self, rival: &Record) -> io::Error {
        let (first, later) = (self.rows[0].line, rival.line);
        let (names, cells) = (self.rows[0].extent(), rival.extent());
        let remedy = match self.rows[0].cells.len() {
            width if width > 1 && width < cells => phrase!("add the names that it lacks"),
            _ => phrase!("give ", Setting::HeaderLine.set_to(first)),
        };
        unusable(phrase!(
            "line {first} names {names} of the {cells} columns that start on line {later}; if it \
             is the header, ",
            remedy,
            ", and if it is a title, give ",
            Setting::HeaderLine.set_to(later),
        ))
    }
}

fn take_separator_line(text: &mut Text<impl Read>) -> io::Result<Option<u8>> {
    let end = text.find(0, "sep=;?".len(), Wait::Always, |byte| byte == b'\n')?;
    let [b's', b'e', b'p', b'=', byte] = text.ahead()[..end] else { return Ok(None) };
    let Ok(delimiter) = Delimiter::try_from(byte) else { return Ok(None) };
    text.skip_line()?;
    Ok(Some(delimiter.into()))
}

/// Waits for two lines, a header and a row. A stream that then goes quiet is judged on what it sent.
fn sample_length(text: &mut Text<impl Read>) -> io::Result<usize> {
    let (mut length, mut lines) = (0, 0);
    while lines < SAMPLE_LINES {
        let wait = if lines < 2 { Wait::Always } else { Wait::UntilQuiet };
        let end = text.find(length, SAMPLE_BYTES, wait, |byte| byte == b'\n')?;
        if end >= SAMPLE_BYTES || end == text.ahead().len() {
            return Ok(end);
        }
        lines += usize::from(end > length);
        length = end + 1;
    }
    Ok(length)
}
