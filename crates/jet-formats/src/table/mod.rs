//! Rows of a CSV or TSV file as states.

mod layout;
mod record;

use std::collections::HashSet;
use std::io::{self, Read};

use jet_core::wire::{Envelope, Rejected};
use jet_core::{ErrorCode, Phrase, Setting, phrase};
use serde_json::{Map, Value};

use self::record::{Fault, MAX_COLUMNS, extent, is_filler};
use crate::columns::{RequestMaker, Roles, Source, nothing_to_see, what_the_model_sees};
use crate::faults::{not_text, rejected, too_long, unusable};
use crate::legacy::LegacyText;
use crate::options::{Header, Notice};
use crate::row::Row;
use crate::text::Text;

pub struct Table {
    maker: RequestMaker,
    roles: Roles,
    delimiter: Option<u8>,
    max_bytes: usize,
    legacy: LegacyText,
    /// As in the file, so a name may be empty or repeated.
    header: Vec<String>,
    /// What the model calls each column.
    keys: Vec<String>,
    /// The row that showed how wide a table with no header is.
    first_row: Option<(u64, Vec<String>)>,
    has_header: bool,
}

/// A row's cells as far as they could be read, and what is wrong with it.
type Record = (Vec<String>, Option<Rejected>);

impl Table {
    /// Reads up to and including the header.
    pub fn open(
        text: &mut Text<impl Read>,
        maker: RequestMaker,
        usual_delimiter: u8,
        header: Header,
        max_bytes: usize,
        notify: fn(Notice),
    ) -> io::Result<Self> {
        let layout = layout::detect(text, usual_delimiter, header, &maker.named_columns())?;
        let mut table = Self {
            maker,
            roles: Roles::default(),
            delimiter: layout.delimiter,
            max_bytes,
            legacy: LegacyText::new(notify),
            header: Vec::new(),
            keys: Vec::new(),
            first_row: None,
            has_header: header != Header::Absent,
        };
        let mut has_title = false;
        let (line, cells) = loop {
            match table.read_record(text)? {
                None => return Err(unusable("it has no rows, not even a header")),
                Some((line, _)) if line < layout.first_line => has_title = true,
                Some((line, (_, Some(fault)))) => {
                    return Err(unusable(fault.error.at(format!("line {line}"))));
                }
                Some((line, (cells, None))) => break (line, cells),
            }
        };
        if has_title {
            notify(Notice::Warning(phrase!(
                "the header seems to be on line {line}, so the lines above it are skipped; ",
                Setting::HeaderLine,
                " names another",
            )));
        }
        if table.has_header {
            table.header = cells;
        } else {
            table.header = (1..=cells.len()).map(|number| number.to_string()).collect();
            table.first_row = Some((line, cells));
        }
        table.assign_columns(notify).map_err(unusable)?;
        Ok(table)
    }

    pub fn header(&self) -> &[String] {
        &self.header
    }

    fn assign_columns(&mut self, notify: fn(Notice)) -> Result<(), Phrase> {
        let names: Vec<&str> = self.header.iter().map(|name| name.trim()).collect();
        self.roles = self.maker.assign(&names, Source::Table)?;
        let seen: Vec<_> = self.roles.state.iter().map(|&column| names[column]).collect();
        if seen.is_empty() && !self.roles.has_images() {
            return Err(nothing_to_see(&names));
        }
        if self.maker.chosen_state_columns() == 0 {
            notify(what_the_model_sees("columns", &seen));
        }
        let mut used = HashSet::new();
        let key = |(index, &name): (usize, &&str)| {
            let mut key = name.to_owned();
            while key.is_empty() || !used.insert(key.clone()) {
                key = format!("{key} (column {})", index + 1).trim_start().to_owned();
            }
            key
        };
        self.keys = names.iter().enumerate().map(key).collect();
        Ok(())
    }

    pub fn next(&mut self, text: &mut Text<impl Read>) -> io::Result<Option<Row>> {
        let (line, (mut cells, fault)) = loop {
            let first_row = self.first_row.take().map(|(line, cells)| (line, (cells, None)));
            match if first_row.is_some() { first_row } else { self.read_record(text)? } {
                None => return Ok(None),
                // Exports that were joined end to end repeat their header.
                Some((_, (cells, _)))
                    if self.has_header && cells.len() > 1 && cells == self.header => {}
                Some(record) => break record,
            }
        };
        let width = self.header.len();
        let extent = extent(&cells);
        let fault = fault.or_else(|| {
            let message = phrase!(
                "{extent} cells, but the table has {width} columns; put quotes around a cell that \
                 holds the delimiter, or name the header's line with ",
                Setting::HeaderLine,
            );
            (extent > width).then(|| rejected(ErrorCode::InvalidRequest, message))
        });
        if extent > width {
            // The output keeps all of the row's text, in the columns that there are.
            let delimiter = self.delimiter.map(char::from).unwrap_or_default().to_string();
            cells[width - 1] = cells[width - 1..extent].join(&delimiter);
        }
        cells.resize(width, String::new());
        // After a stray delimiter, only the first cell is sure to be in its column.
        let id = self.roles.id.filter(|&at| at == 0 || extent <= width).map(|at| cells[at].trim());
        let request_id = id.filter(|id| !id.is_empty()).map(Value::from);
        let content = fault
            .map_or_else(|| self.request(&cells), |fault| Err(Rejected { request_id, ..fault }));
        Ok(Some(Row { line, content, cells }))
    }

    fn request(&self, cells: &[String]) -> Result<Envelope, Rejected> {
        let values: Vec<Value> = cells.iter().map(|cell| cell.trim().into()).collect();
        let is_padding = |at: usize| self.header[at].trim().is_empty() && values[at] == "";
        let seen: Vec<_> = self.roles.state.iter().copied().filter(|&at| !is_padding(at)).collect();
        let state = match seen[..] {
            [] => Value::Null,
            [only] => values[only].clone(),
            _ => Map::from_iter(seen.iter().map(|&at| (self.keys[at].clone(), values[at].clone())))
                .into(),
        };
        self.maker.request(state, &self.roles, &values)
    }

    /// The next row that is not empty, with its first line.
    fn read_record(&mut self, text: &mut Text<impl Read>) -> io::Result<Option<(u64, Record)>> {
        while text.peek(0)?.is_some() {
            text.skip_prefix(crate::decoding::UTF8_MARK)?;
            let line = text.line();
            let record = match record::read(text, self.delimiter, self.max_bytes)? {
                Ok(cells) => self.decode(cells, line, text.encoding_is_guess()),
                Err(fault) => (Vec::new(), Some(self.describe(&fault))),
            };
            if record.1.is_some() || !is_filler(&record.0) {
                return Ok(Some((line, record)));
            }
        }
        Ok(None)
    }

    fn decode(&mut self, cells: Vec<Vec<u8>>, line: u64, may_guess: bool) -> Record {
        let mut fault = None;
        let decode = |cell| {
            self.legacy.decode(cell, line, may_guess).unwrap_or_else(|damaged| {
                let error = not_text(ErrorCode::InvalidRequest);
                fault = Some(Rejected { request_id: None, error });
                damaged
            })
        };
        (cells.into_iter().map(decode).collect(), fault)
    }

    fn describe(&self, fault: &Fault) -> Rejected {
        match fault {
            Fault::TooLong => too_long(self.max_bytes),
            Fault::TooWide => {
                rejected(ErrorCode::LimitExceeded, format!("more than {MAX_COLUMNS} columns"))
            }
            Fault::UnclosedQuote => rejected(
                ErrorCode::InvalidRequest,
                "a cell opens a quote and does not close it; inside quotes, write a quote as \"\"",
            ),
        }
    }
}
