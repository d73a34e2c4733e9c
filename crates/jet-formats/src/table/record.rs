//! Splitting one row of a table into cells.
//!
//! The `csv` crate reads a quote that is never closed as one cell that swallows the rest of the
//! file, with no error and no bound on memory. Here it costs one row.

use std::io::{self, Read};

use crate::text::{Text, Wait};

/// As many as a spreadsheet has.
pub const MAX_COLUMNS: usize = 16_384;

#[derive(Debug, PartialEq, Eq)]
pub enum Fault {
    TooLong,
    TooWide,
    UnclosedQuote,
}

pub type Cells = Vec<Vec<u8>>;

enum Quoted {
    Cell {
        content: Vec<u8>,
        end: usize,
    },
    /// The quote is part of the text, as in `"Never" is a long time`.
    Literal,
    Unclosed,
}

/// Consumes one row and its line end. A table of one column has no `delimiter`.
pub fn read(
    text: &mut Text<impl Read>,
    delimiter: Option<u8>,
    max_bytes: usize,
) -> io::Result<Result<Cells, Fault>> {
    let limit = max_bytes + 1;
    let mut cells = Vec::new();
    let mut start = 0;
    let outcome = loop {
        let end = match read_quoted(text, start, delimiter, limit)? {
            Quoted::Cell { content, end } => {
                cells.push(content);
                end
            }
            Quoted::Literal => {
                let end = text.find(start, limit, Wait::Always, |b| ends_cell(b, delimiter))?;
                cells.push(text.ahead()[start..end].to_vec());
                end
            }
            Quoted::Unclosed => break Err(Fault::UnclosedQuote),
        };
        start = end;
        if end >= limit {
            break Err(Fault::TooLong);
        }
        if cells.len() > MAX_COLUMNS {
            break Err(Fault::TooWide);
        }
        if matches!(text.peek(end)?, None | Some(b'\n')) {
            break Ok(cells);
        }
        start += 1;
    };
    text.advance(start);
    text.skip_line()?;
    Ok(outcome)
}

fn ends_cell(byte: u8, delimiter: Option<u8>) -> bool {
    byte == b'\n' || Some(byte) == delimiter
}

fn read_quoted(
    text: &mut Text<impl Read>,
    start: usize,
    delimiter: Option<u8>,
    limit: usize,
) -> io::Result<Quoted> {
    let opening = text.find(start, limit, Wait::Always, |byte| byte != b' ')?;
    if opening >= limit || text.peek(opening)? != Some(b'"') {
        return Ok(Quoted::Literal);
    }
    // Much tab-separated text has no quoting at all, and its quotes need not come in pairs.
    let may_be_unquoted = delimiter == Some(b'\t');
    let mut content = Vec::new();
    let mut has_line_end = false;
    let mut offset = opening + 1;
    while offset < limit {
        let Some(byte) = text.peek(offset)? else { break };
        offset += 1;
        match byte {
            b'"' if text.peek(offset)? == Some(b'"') => offset += 1,
            b'"' => {
                let end = text.find(offset, limit, Wait::Always, |byte| byte != b' ')?;
                if text.peek(end)?.is_none_or(|byte| ends_cell(byte, delimiter)) {
                    return Ok(Quoted::Cell { content, end });
                }
                if !has_line_end {
                    return Ok(Quoted::Literal);
                }
                break;
            }
            b'\n' => has_line_end = true,
            b'\t' if may_be_unquoted && has_line_end => break,
            _ => {}
        }
        content.push(byte);
    }
    let is_one_long_line = offset >= limit && !has_line_end;
    Ok(if may_be_unquoted || is_one_long_line { Quoted::Literal } else { Quoted::Unclosed })
}

/// A row's width without the empty cells that spreadsheets pad short rows with.
pub fn extent(cells: &[String]) -> usize {
    cells.iter().rposition(|cell| !cell.trim().is_empty()).map_or(0, |last| last + 1)
}

/// An empty row, or the Markdown fence that comes along when a table is copied from a chat.
pub fn is_filler(cells: &[String]) -> bool {
    match extent(cells) {
        0 => true,
        1 => matches!(cells[0].trim(), "```" | "```csv" | "```tsv"),
        _ => false,
    }
}
