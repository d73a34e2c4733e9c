//! Finds a table's header. It is the first row that is not a `# ` comment, a caption or a title.
//!
//! A title is narrower than most rows below it. To take a row of data for the header would lose that
//! row, so a title must also stand above an empty row, or be one cell above a row that plainly has names.
//! Above a single column only a usual name, such as `text`, shows where the table starts.

use jet_core::{Phrase, Setting, phrase};

use super::parser::CsvRow;
use crate::names::same_name;

const LONGEST_LIKELY_NAME: usize = 160;
const TEXT_NAMES: [&str; 7] =
    ["text", "message", "comment", "review", "feedback", "body", "sentence"];
const OTHER_NAMES: [&str; 9] =
    ["id", "request_id", "name", "subject", "content", "tweet", "utterance", "label", "expected"];

/// Its position among the `rows`, and whether that is sure. If not, the first row may be the header.
pub fn find(rows: &[CsvRow]) -> (usize, bool) {
    let first = rows.iter().position(|row| !is_comment_or_caption(row)).unwrap_or(0);
    if let [title, next, ..] = &rows[first..]
        && is_one_cell(title)
        && !names_text(title)
        && (names_text(next) || (has_any(next, &OTHER_NAMES) && !has_any(title, &OTHER_NAMES)))
    {
        return (first + 1, true);
    }
    let wide =
        (first..rows.len()).find(|&at| !is_narrow(&rows[at], &rows[at + 1..])).unwrap_or(first);
    let below_gap = (first + 1..=wide).find(|&at| is_apart(&rows[at - 1], &rows[at]));
    let at = below_gap.or((first..wide).find(|&at| !is_one_cell(&rows[at]))).unwrap_or(wide);
    // In a column of sentences, the commas are text.
    if at == first
        || (rows[first].cells.len() == 1 && rows[at].reads_as_prose())
        || (names_text(&rows[first]) && filled(&rows[first]) > 1)
    {
        return (first, true);
    }
    let header = &rows[at];
    let is_title = |row: &CsvRow| match below_gap {
        Some(_) => is_one_cell(row) || row.cells.len() < header.cells.len(),
        // One name and an unnamed column of notes look just like a title above two columns.
        None => filled(header) > 2 || is_phrase(row) || stands_out(header, &rows[at + 1..]),
    };
    let is_name = |cell: &String| cell.contains(char::is_alphabetic) && !is_sentence(cell);
    let has_names = header.cells.iter().filter(|cell| !cell.trim().is_empty()).all(is_name);
    let are_titles = !names_text(&rows[first]) && rows[first..at].iter().all(is_title);
    (at, are_titles && has_names && filled(header) > 1 && at + 1 < rows.len())
}

/// What to say of a header that may not be one.
pub fn warning(header: &CsvRow, below: &[CsvRow], has_title: bool) -> Option<Phrase> {
    let could_be_header = |next: &CsvRow| is_apart(header, next) || filled(next) > 1;
    let may_be_title = is_narrow(header, below)
        || header.cells[0].ends_with(':')
        || (is_one_cell(header) && below.first().is_some_and(could_be_header));
    let is_known = names_text(header) && below.iter().all(|row| row.extent() <= header.cells.len());
    let (doubt, setting) = if has_title {
        ("so the lines above it are skipped; name another line with ", Setting::HeaderLine)
    } else if header.cells[0].is_empty() && holds_codes(below, 0) {
        // A data frame leaves its row numbers unnamed.
        return None;
    } else if may_be_title && !is_known {
        (
            "though it may be a title; add the names that it lacks, or name another line with ",
            Setting::HeaderLine,
        )
    } else if looks_like_data(header, below) {
        ("though it looks like a row; have it judged too with ", Setting::NoHeader)
    } else {
        return None;
    };
    Some(phrase!(format!("line {} is taken for the header, ", header.line), doubt, setting))
}

fn is_narrow(row: &CsvRow, below: &[CsvRow]) -> bool {
    let is_wider =
        |other: &&CsvRow| filled(other) > filled(row) || other.cells.len() > row.cells.len();
    below.iter().filter(is_wider).count() * 2 > below.len()
}

fn names_text(row: &CsvRow) -> bool {
    has_any(row, &TEXT_NAMES)
}

fn has_any(row: &CsvRow, names: &[&str]) -> bool {
    row.cells.iter().any(|cell| names.iter().any(|name| same_name(cell, name)))
}

fn is_phrase(row: &CsvRow) -> bool {
    row.cells.len() == 1 && row.cells[0].trim().contains(' ')
}

/// Whether a cell is unlike all below it, by having no digit, a capital or a question mark.
fn stands_out(row: &CsvRow, below: &[CsvRow]) -> bool {
    let signs: [fn(&str) -> bool; 3] =
        [|it| !is_code(it), |it| it.starts_with(char::is_uppercase), |it| it.ends_with('?')];
    row.cells.iter().enumerate().any(|(column, name)| {
        let cells = || below.iter().filter_map(|row| row.cells.get(column));
        cells().count() > 1 && signs.iter().any(|has| has(name) && !cells().any(|it| has(it)))
    })
}

fn is_one_cell(row: &CsvRow) -> bool {
    row.extent() == 1
}

/// As `# generated` and `Exported:,today` are, but not `# id,text` or `Name:,Comment:`.
fn is_comment_or_caption(row: &CsvRow) -> bool {
    let ends_with_colon = |at: usize| row.cells[at].trim().ends_with(':');
    let has_hash = row.cells.first().is_some_and(|cell| cell.trim().starts_with("# "));
    (has_hash && (is_one_cell(row) || row.reads_as_prose()))
        || (row.extent() == 2 && ends_with_colon(0) && !ends_with_colon(1))
}

/// Whether a name is a sentence, recurs below, or is a number, date or id above others.
fn looks_like_data(header: &CsvRow, below: &[CsvRow]) -> bool {
    header.cells.iter().enumerate().any(|(column, name)| {
        let recurs =
            |row: &CsvRow| row.cells.get(column) == Some(name) && row.cells != header.cells;
        is_sentence(name)
            || (!name.trim().is_empty() && below.iter().any(recurs))
            || (is_code(name) && holds_codes(below, column))
    })
}

fn is_sentence(cell: &str) -> bool {
    cell.chars().count() > LONGEST_LIKELY_NAME
        || (cell.trim().ends_with(['.', '!']) && cell.split(' ').count() > 3)
}

fn holds_codes(rows: &[CsvRow], column: usize) -> bool {
    !rows.is_empty() && rows.iter().all(|row| row.cells.get(column).is_some_and(|it| is_code(it)))
}

/// A number, a date or an id.
fn is_code(cell: &str) -> bool {
    cell.contains(|c: char| c.is_ascii_digit()) && !cell.trim().contains(' ')
}

fn filled(row: &CsvRow) -> usize {
    row.cells.iter().filter(|cell| !cell.trim().is_empty()).count()
}

fn is_apart(above: &CsvRow, below: &CsvRow) -> bool {
    below.line > above.last_line + 1
}
