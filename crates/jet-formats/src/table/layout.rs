//! Working out a table's delimiter and header row from its first lines.

use std::cmp::Reverse;
use std::io::{self, Read};

use super::record;
use crate::names::same_name;
use crate::options::Header;
use crate::text::{Text, Wait};

const SAMPLE_LINES: usize = 50;
const SAMPLE_BYTES: usize = 1024 * 1024;
const DELIMITERS: [u8; 4] = *b",;\t|";
const LONGEST_LIKELY_NAME: usize = 80;

pub struct Layout {
    /// `None` for one column, whose commas are then text.
    pub delimiter: Option<u8>,
    /// The line that the header is on, or the first row if there is no header.
    pub first_line: u64,
}

/// A row of the sample that is not empty.
struct SampleRow {
    line: u64,
    cells: Vec<String>,
}

impl SampleRow {
    fn extent(&self) -> usize {
        record::extent(&self.cells)
    }

    fn has_all(&self, names: &[&str]) -> bool {
        names.iter().all(|name| self.cells.iter().any(|cell| same_name(cell, name)))
    }

    fn could_be_names(&self) -> bool {
        self.cells.iter().all(|cell| {
            let cell = cell.trim();
            cell.len() <= LONGEST_LIKELY_NAME && cell.parse::<i64>().is_err()
        })
    }

    fn reads_as_prose(&self) -> bool {
        self.cells.iter().any(|cell| cell.starts_with(' '))
    }

    /// As in `Exported:,2031-01-02` or `# generated`, but not `Name:,Comment:` or `# id,text`.
    fn is_remark(&self) -> bool {
        let is_caption = |at: usize| self.cells[at].trim().ends_with(':');
        let is_comment = self.cells[0].trim().starts_with("# ");
        (self.extent() == 2 && is_caption(0) && !is_caption(1))
            || (is_comment && (self.extent() == 1 || self.reads_as_prose()))
    }
}

/// Consumes only Excel's `sep=;` line. `names` are columns that the header is known to have.
pub fn detect(
    text: &mut Text<impl Read>,
    usual_delimiter: u8,
    header: Header,
    names: &[&str],
) -> io::Result<Layout> {
    let delimiters = match read_separator_line(text)? {
        Some(declared) => vec![declared],
        None => [usual_delimiter].into_iter().chain(DELIMITERS).collect(),
    };
    let wanted_line = if let Header::OnLine(line) = header { line } else { 1 };
    while text.line() < wanted_line && text.peek(0)?.is_some() {
        text.skip_line()?;
    }
    let length = sample_length(text)?;
    let (sample, line) = (&text.ahead()[..length], text.line());

    let mut candidates = Vec::new();
    for delimiter in delimiters {
        let rows = split(sample, line, Some(delimiter))?;
        let first = if header == Header::Detect { find_header(&rows, names) } else { Some(0) };
        let Some(table @ [first, ..]) = first.map(|first| &rows[first..]) else { continue };
        if first.cells.len() < 2 {
            continue;
        }
        let fitting = table.iter().filter(|row| fits(row, first)).count();
        // With no header to show that the delimiter is one, most rows must agree.
        if header != Header::Absent || fitting * 2 > table.len() {
            let rank =
                (!first.has_all(names), Reverse(fitting), first.line, Reverse(first.extent()));
            candidates.push((rank, Layout { delimiter: Some(delimiter), first_line: first.line }));
        }
    }
    let best = candidates.into_iter().min_by_key(|(rank, _)| *rank);
    let rows = split(sample, line, None)?;
    let is_named = !names.is_empty() && rows.iter().any(|row| row.has_all(names));
    Ok(match best {
        Some(((lacks_names, ..), layout)) if !lacks_names || !is_named => layout,
        _ => {
            let found = find_single_header(&rows, names).filter(|_| header == Header::Detect);
            let first_line = found.or(rows.first()).map_or(line, |row| row.line);
            Layout { delimiter: None, first_line }
        }
    })
}

fn read_separator_line(text: &mut Text<impl Read>) -> io::Result<Option<u8>> {
    let end = text.find(0, "sep=;?".len(), Wait::Always, |byte| byte == b'\n')?;
    let [b's', b'e', b'p', b'=', delimiter] = text.ahead()[..end] else { return Ok(None) };
    text.skip_line()?;
    Ok(Some(delimiter))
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

fn split(sample: &[u8], first_line: u64, delimiter: Option<u8>) -> io::Result<Vec<SampleRow>> {
    let mut text = Text::of_decoded(sample, first_line);
    let mut rows = Vec::new();
    while text.peek(0)?.is_some() {
        let line = text.line();
        if let Ok(cells) = record::read(&mut text, delimiter, SAMPLE_BYTES)? {
            let cells = cells.iter().map(|cell| String::from_utf8_lossy(cell).into()).collect();
            rows.extend(
                Some(SampleRow { line, cells }).filter(|row| !record::is_filler(&row.cells)),
            );
        }
    }
    Ok(rows)
}

fn fits(row: &SampleRow, header: &SampleRow) -> bool {
    row.cells.len() == header.cells.len() || row.extent() == header.extent()
}

/// The first row with the named columns. With none named, the first that is as wide as most rows.
fn find_header(rows: &[SampleRow], names: &[&str]) -> Option<usize> {
    if !names.is_empty()
        && let Some(named) = rows.iter().position(|row| row.has_all(names))
    {
        return Some(named);
    }
    let extents = || rows.iter().map(SampleRow::extent).filter(|&extent| extent > 1);
    let usual =
        extents().max_by_key(|&extent| (extents().filter(|&e| e == extent).count(), extent));
    let widest = rows.iter().position(|row| Some(row.extent()) >= usual && !row.is_remark());
    let below_title = widest.filter(|&index| index > 0 && is_below_title(rows, index));
    below_title.or((!rows.is_empty()).then_some(0))
}

/// A title above a header looks much like the header of one column above a text with a comma in it.
/// Skipping a row of data is the worse mistake, so this asks for good evidence.
fn is_below_title(rows: &[SampleRow], index: usize) -> bool {
    let (above, header, body) = (&rows[index - 1], &rows[index], &rows[index + 1..]);
    let is_phrase = above.extent() > 1 || above.cells[0].trim().contains(' ');
    let is_set_apart =
        (is_phrase && header.line > above.line + 1) || above.cells.len() == header.cells.len();
    let fitting = body.iter().filter(|row| fits(row, header)).count();
    header.could_be_names()
        && fitting * 2 > body.len()
        && (is_set_apart || !header.reads_as_prose())
}

/// In a table of one column, a title is a phrase with an empty row between it and a shorter name.
fn find_single_header<'a>(rows: &'a [SampleRow], names: &[&str]) -> Option<&'a SampleRow> {
    if !names.is_empty() {
        return rows.iter().find(|row| row.has_all(names));
    }
    let words = |row: &SampleRow| row.cells[0].split_whitespace().count();
    match &rows[rows.iter().position(|row| !row.is_remark())?..] {
        [title, name, _, ..] if name.line > title.line + 1 && words(name) < words(title).min(3) => {
            Some(name)
        }
        rest => rest.first(),
    }
}
