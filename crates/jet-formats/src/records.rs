//! Divides a file into records, as its format says.

use std::io::{self, Read};

use jet_core::{ErrorCode, Setting, phrase};

use crate::faults::{checked_text, too_long, unusable};
use crate::framing::{Framer, Lists};
use crate::options::InputFormat::{Csv, Json, Jsonl, Lines, Tsv};
use crate::options::{Columns, Header, Quotes, ReadOptions};
use crate::record::{Content, Record};
use crate::table::Table;
use crate::text::{Text, Wait};

pub enum Records {
    Json(Framer),
    Table(Box<Table>),
    Lines { max_bytes: usize },
}

impl Records {
    /// Reads a table's header, and nothing of any other input.
    pub fn open(text: &mut Text<impl Read>, options: &ReadOptions) -> io::Result<Self> {
        let json = |lists| Self::Json(Framer::new(lists, options.max_line_bytes));
        Ok(match options.format {
            Json => json(Lists::Always),
            Jsonl if options.questions.is_none() => json(Lists::OfObjects),
            Jsonl => json(Lists::SpreadOverLines),
            Csv | Tsv => Self::Table(Box::new(Table::open(text, options)?)),
            Lines => Self::Lines { max_bytes: options.max_line_bytes },
        })
    }

    pub fn next(&mut self, text: &mut Text<impl Read>) -> io::Result<Option<Record>> {
        match self {
            Self::Json(framer) => framer.next(text),
            Self::Table(table) => table.next(text),
            Self::Lines { max_bytes } => next_line(text, *max_bytes),
        }
    }

    pub fn table(&self) -> Option<&Table> {
        if let Self::Table(table) = self { Some(table) } else { None }
    }
}

/// Refuses settings that mean nothing in the input's format.
pub fn check_format(options: &ReadOptions) -> io::Result<()> {
    let format = options.format;
    let table_settings = [
        (options.header != Header::Detect, "a header"),
        (options.delimiter.is_some(), "a delimiter"),
        (options.quotes != Quotes::Auto, "quoted cells"),
    ];
    let given = table_settings.into_iter().find_map(|(is_given, what)| is_given.then_some(what));
    let why = match (format, given) {
        (Json | Jsonl | Lines, Some(what)) => phrase!("and only csv and tsv have {what}"),
        (Lines, _) if options.columns != Columns::default() => {
            phrase!("which have no columns; see ", Setting::InputFormat)
        }
        (Csv | Tsv | Lines, _) if options.questions.is_none() => {
            phrase!(
                "whose rows hold no questions; give them with ",
                Setting::Questions.set_to("FILE")
            )
        }
        _ => return Ok(()),
    };
    Err(unusable(phrase!("it is read as {format}, ", why)))
}

/// The next line that is not blank.
fn next_line(text: &mut Text<impl Read>, max_bytes: usize) -> io::Result<Option<Record>> {
    while text.peek(0)?.is_some() {
        let line = text.line();
        let length = text.find(0, max_bytes + 1, Wait::Always, |byte| byte == b'\n')?;
        let (content, fault) = match length > max_bytes {
            true => (String::new(), Some(too_long(max_bytes))),
            false => checked_text(text.ahead()[..length].to_vec(), ErrorCode::InvalidRequest),
        };
        text.skip_line()?;
        let verbatim = text.verbatim(line, content.as_bytes());
        if fault.is_some() || !content.trim().is_empty() {
            return Ok(Some(Record {
                verbatim,
                ..Record::new(line, Content::Text(content), fault)
            }));
        }
    }
    Ok(None)
}
