//! What `jet filter` and `jet rank` find, as grep would print it.

use std::mem;

use jet_workflows::{Excerpt, Found, Split};
use serde_json::json;

#[derive(clap::Args)]
#[command(next_help_heading = "Output")]
pub struct PrintFlags {
    /// Put each row's line number before it
    #[arg(long, short = 'n')]
    line_number: bool,

    /// Put each row's file before it
    #[arg(long, short = 'H')]
    with_filename: bool,

    /// Put each row's probability or score before it, with a tab or as a table's first column
    #[arg(long)]
    show_weights: bool,

    /// Print one JSON object for each row, with its path, line, text and answer
    #[arg(long)]
    json: bool,
}

/// What a command prints.
#[derive(Clone, Copy, PartialEq)]
pub enum Printing {
    /// Rows, while others are being judged.
    AsJudged,
    /// Rows, at the end.
    AtEnd,
    /// Only how many rows there are.
    Count,
    /// Only the file of each.
    Paths,
    Nothing,
}

pub struct Printer {
    printing: Printing,
    flags: PrintFlags,
    value_name: &'static str,
    /// Between a row's value and its text.
    delimiter: char,
    /// Whether a blank line goes between rows, so that they are still paragraphs.
    has_paragraphs: bool,
    /// Whether a row has been printed since the start, or since a gap.
    follows_row: bool,
    is_start: bool,
    /// The file whose rows are being counted, if each file has a count.
    counted_file: Option<String>,
    count: u64,
    has_failed: bool,
}

impl Printer {
    pub fn new(
        printing: Printing,
        flags: PrintFlags,
        value_name: &'static str,
        split: Option<&Split>,
    ) -> Self {
        Self {
            printing,
            flags,
            value_name,
            delimiter: '\t',
            has_paragraphs: split == Some(&Split::Paragraphs),
            follows_row: false,
            is_start: true,
            counted_file: None,
            count: 0,
            has_failed: false,
        }
    }

    /// It may be empty.
    pub fn text(&mut self, found: Found) -> String {
        let text = match (self.printing, found) {
            (Printing::Count, Found::File(path)) if self.flags.with_filename => {
                let last = self.end();
                self.counted_file = Some(name(&path).to_owned());
                last
            }
            // A count of 0 would say that the file has no such row.
            (Printing::Count, Found::Failure(_)) => {
                self.has_failed = true;
                String::new()
            }
            (Printing::Count, Found::Row { .. }) => {
                self.count += 1;
                String::new()
            }
            (Printing::Paths, Found::Row { row, .. }) => format!("{}\n", name(&row.path)),
            (Printing::AsJudged | Printing::AtEnd, found) if self.flags.json => as_json(found),
            (Printing::AsJudged | Printing::AtEnd, found) => self.as_text(found),
            _ => String::new(),
        };
        self.is_start &= text.is_empty();
        text
    }

    /// What comes after the last row.
    pub fn end(&mut self) -> String {
        let (count, has_failed) = (mem::take(&mut self.count), mem::take(&mut self.has_failed));
        match self.counted_file.take() {
            Some(_) if has_failed && count == 0 => String::new(),
            Some(file) => format!("{file}:{count}\n"),
            None if self.printing == Printing::Count && !self.flags.with_filename => {
                format!("{count}\n")
            }
            None => String::new(),
        }
    }

    fn as_text(&mut self, found: Found) -> String {
        match found {
            Found::Heading(heading, path) => {
                self.delimiter = heading.delimiter;
                // Without its byte-order mark, Excel misreads UTF-8.
                let mark = if heading.has_mark && self.is_start { "\u{feff}" } else { "" };
                let start = self.place(&path, heading.line_number, false, ':')
                    + &self.value(self.value_name);
                // A table with no header has an empty heading.
                if heading.line.is_empty() {
                    heading.line
                } else {
                    format!("{mark}{start}{}", heading.line)
                }
            }
            Found::Row { row, value, .. } => self.row(row, &format!("{value:.4}"), ':'),
            Found::Context(row) => self.row(row, "", '-'),
            Found::Gap => {
                self.follows_row = false;
                "--\n".into()
            }
            _ => String::new(),
        }
    }

    /// `separator` follows its file and its line.
    fn row(&mut self, row: Excerpt, value: &str, separator: char) -> String {
        let Some(line) = row.line else {
            return format!("{}{}\n", self.value(value), name(&row.path));
        };
        let is_apart =
            mem::replace(&mut self.follows_row, true) && self.has_paragraphs && !row.is_in_folder;
        let place = self.place(&row.path, line, row.is_in_folder, separator);
        // In a folder the place is part of the row, as a whole file's path is.
        let start =
            if row.is_in_folder { self.value(value) + &place } else { place + &self.value(value) };
        format!("{}{start}{}", if is_apart { "\n" } else { "" }, row.text)
    }

    fn value(&self, value: &str) -> String {
        if self.flags.show_weights { format!("{value}{}", self.delimiter) } else { String::new() }
    }

    fn place(
        &self,
        path: &Option<String>,
        line: u64,
        is_in_folder: bool,
        separator: char,
    ) -> String {
        let file = (self.flags.with_filename || is_in_folder).then(|| name(path).to_owned());
        let line = (self.flags.line_number || is_in_folder).then(|| line.to_string());
        file.into_iter().chain(line).map(|part| format!("{part}{separator}")).collect()
    }
}

fn name(path: &Option<String>) -> &str {
    path.as_deref().unwrap_or("(standard input)")
}

fn as_json(found: Found) -> String {
    let Found::Row { row, answer, .. } = found else { return String::new() };
    let text = row.text.trim_end_matches(['\r', '\n', '\0']);
    let mut object = json!({"path": row.path, "line": row.line, "text": text, "answer": answer});
    if !row.answered_by.is_model() {
        object["x_answered_by"] = json!(row.answered_by);
    }
    if row.truncated {
        object["x_truncated"] = true.into();
    }
    format!("{object}\n")
}
