//! Rows of a CSV or TSV file as states.

mod cell;
mod header;
mod layout;
mod record;
mod skipped;

use std::collections::HashSet;
use std::io::{self, Read};

use jet_core::wire::{self, Envelope, Rejected};
use jet_core::{ErrorCode, Phrase, Setting, phrase};
use serde_json::Value;

use self::layout::Layout;
use self::record::{Fault, MAX_COLUMNS, Record, RecordReader};
use self::skipped::Reason;
pub use self::skipped::Skipped;
use crate::added_columns::{self, INPUT};
use crate::columns::{Roles, Source, what_the_model_sees};
use crate::faults::{not_text, rejected, too_long, unusable};
use crate::guard;
use crate::notices::{Notices, Topic};
use crate::options::{Header, InputFormat, Quotes, ReadOptions};
use crate::request_maker::RequestMaker;
use crate::row::Row;
use crate::text::Text;

/// What goes above the rows of a table that is read verbatim.
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct Heading {
    /// The header as it stands in the input. It is empty if there is none.
    pub line: String,
    pub has_mark: bool,
    pub delimiter: char,
}

pub struct Table {
    pub heading: Option<Heading>,
    pub maker: RequestMaker,
    roles: Roles,
    reader: RecordReader,
    notices: Notices,
    skipped: Skipped,
    /// As in the file, so a name may be empty or repeated.
    header: Vec<String>,
    /// Whether Jet wrote it, and so has guarded its cells.
    is_guarded: bool,
    /// Whether each first cell is a row of JSON, as Jet writes those to a table.
    holds_json: bool,
    /// The column by which people know a row.
    id_column: Option<usize>,
    /// The lines so far that a spreadsheet shows as no row of their own.
    folded_lines: u64,
    /// The row that showed how wide a table with no header is.
    first_row: Option<Record>,
    has_header: bool,
}

impl Table {
    /// Reads up to and including the header.
    pub fn open(
        text: &mut Text<impl Read>,
        maker: RequestMaker,
        options: &ReadOptions,
    ) -> io::Result<Self> {
        let Layout { reader, separator_lines, first_line, sample } =
            layout::detect(text, options, &maker.columns.named())?;
        let mut table = Self {
            heading: None,
            maker,
            roles: Roles::default(),
            reader,
            notices: Notices::new(options.notify),
            skipped: Skipped::default(),
            header: Vec::new(),
            is_guarded: false,
            holds_json: false,
            id_column: None,
            folded_lines: separator_lines,
            first_row: None,
            has_header: options.header != Header::Absent,
        };
        let (first, has_title) = table.read_first(text, first_line)?;
        if options.header == Header::Detect {
            table.warn_of_header(&first, has_title, &sample);
        }
        table.reader.width = Some(first.cells.len());
        table.heading = first.verbatim.clone().map(|line| Heading {
            line: if table.has_header { line } else { String::new() },
            has_mark: text.has_mark(),
            delimiter: table
                .reader
                .delimiter
                .map_or(if options.format == InputFormat::Tsv { '\t' } else { ',' }, char::from),
        });
        if table.has_header {
            table.take_header(first.cells);
        } else {
            table.header = (1..=first.cells.len()).map(|number| number.to_string()).collect();
            table.first_row = Some(first);
        }
        table.assign_columns(&sample).map_err(unusable)?;
        Ok(table)
    }

    pub fn header(&self) -> &[String] {
        &self.header
    }

    pub fn skipped(&self) -> Skipped {
        self.skipped.clone()
    }

    fn take_header(&mut self, mut cells: Vec<String>) {
        let names: Vec<_> = cells.iter().map(|name| guard::remove(name).trim()).collect();
        let ids = self.maker.question_ids();
        self.is_guarded = !added_columns::find(&names, &ids).is_empty()
            || ids.iter().any(|id| !added_columns::answers(&names, id).is_empty());
        self.remove_guards(&mut cells);
        self.header = cells;
    }

    fn remove_guards(&self, cells: &mut [String]) {
        for cell in cells.iter_mut().filter(|_| self.is_guarded) {
            cell.drain(..cell.len() - guard::remove(cell).len());
        }
    }

    fn read(&mut self, text: &mut Text<impl Read>) -> io::Result<Option<Record>> {
        let Some(mut record) = self.reader.read(text)? else { return Ok(None) };
        record.sheet_row = record.line - self.folded_lines;
        self.folded_lines += record.last_line - record.line;
        self.remove_guards(&mut record.cells);
        Ok(Some(record))
    }

    /// The header or first row, and whether any text above it was skipped.
    fn read_first(&mut self, text: &mut Text<impl Read>, line: u64) -> io::Result<(Record, bool)> {
        let mut has_title = false;
        let first = loop {
            match self.read(text)? {
                None => return Err(unusable("it has no rows, not even a header")),
                Some(record) if record.is_filler() => {}
                Some(record) if record.line < line => has_title = true,
                Some(record) => break record,
            }
        };
        if let Some(fault) = self.describe_fault(&first) {
            return Err(unusable(fault.error.at(format!("line {}", first.line))));
        }
        let reason = if self.has_header { Reason::AboveHeader } else { Reason::Empty };
        self.skipped.add(reason, first.line - 1);
        Ok((first, has_title))
    }

    fn warn_of_header(&self, header: &Record, has_title: bool, below: &[Record]) {
        let line = header.line;
        if has_title {
            self.notices.warn(phrase!(
                "the header seems to be on line {line}, so the lines above it are skipped; ",
                Setting::HeaderLine,
                " names another",
            ));
        } else if !below.is_empty() && below.iter().all(|row| row.extent() > header.cells.len()) {
            self.notices.warn(phrase!(
                "the header on line {line} has fewer names than its rows have cells; add the names \
                 that it lacks, or if it is a title, give the header's line with ",
                Setting::HeaderLine,
            ));
        } else if header::looks_like_data(header, below) {
            self.notices.warn(phrase!(
                "line {line} is taken for the header, though it looks like a row; ",
                Setting::NoHeader,
                " has it judged too",
            ));
        } else if header::looks_like_a_title(header, below) {
            self.notices.warn(phrase!(
                "line {line} is taken for the header; if it is a title, name the header's line with ",
                Setting::HeaderLine,
            ));
        }
    }

    fn assign_columns(&mut self, sample: &[Record]) -> Result<(), Phrase> {
        let names: Vec<&str> = self.header.iter().map(|name| name.trim()).collect();
        self.id_column = names.iter().position(|name| is_an_id(name));
        self.holds_json = self.has_json_rows(&names, sample);
        if self.holds_json {
            return Ok(());
        }
        self.roles = self.maker.columns.assign(&names, Source::Table)?;
        if self.maker.columns.leaves_state_open() && self.roles.state.len() > 1 {
            self.roles.state.retain(|&column| !counts_rows(column, names[column], sample));
        }
        let sample: Vec<_> = sample.iter().map(|row| values(&row.cells, names.len())).collect();
        let sample: Vec<_> = sample.iter().map(Vec::as_slice).collect();
        self.maker.settle(&mut self.roles, &names, &sample)?;
        if self.maker.columns.chosen_for_state() == 0 {
            let seen: Vec<_> = self.roles.state.iter().map(|&column| names[column]).collect();
            self.notices.note(what_the_model_sees("columns", &seen));
        }
        Ok(())
    }

    /// A user who asks for the column itself gets its text.
    fn has_json_rows(&self, names: &[&str], sample: &[Record]) -> bool {
        let is_one_column =
            names.len() == 1 || added_columns::find(names, &self.maker.question_ids()).contains(&1);
        let is_row =
            |row: Value| row.get(INPUT).is_some() || !self.maker.columns.shows_first(INPUT);
        names[0] == INPUT
            && is_one_column
            && sample.iter().filter_map(|row| json_row(&row.cells[0])).any(is_row)
    }

    pub fn next(&mut self, text: &mut Text<impl Read>) -> io::Result<Option<Row>> {
        let Some(record) = self.next_record(text)? else {
            self.skipped.summary().into_iter().for_each(|summary| self.notices.note(summary));
            return Ok(None);
        };
        if record.is_suspect {
            self.notices.warn_once(Topic::StrayQuotes, || {
                let Record { line, last_line, .. } = record;
                let lines = phrase!("lines {line} to {last_line} are read as one row");
                phrase!(lines, ", since quotes join them; if those are text, give ", no_quotes())
            });
        }
        let (width, extent) = (self.header.len(), record.extent());
        let fault =
            self.describe_fault(&record).or((extent > width).then(|| too_many(extent, width)));
        let Record { line, sheet_row, mut cells, verbatim, .. } = record;
        if extent > width {
            // The output keeps all of the row's text, in the columns that there are.
            let delimiter = self.reader.delimiter.map(char::from).unwrap_or_default().to_string();
            cells[width - 1] = cells[width - 1..extent].join(&delimiter);
        }
        cells.resize(width, String::new());
        // After a stray delimiter, only the first cell is sure to be in its column.
        let id = self.roles.id.filter(|&at| at == 0 || extent <= width).map(|at| cells[at].trim());
        let request_id = || id.filter(|id| !id.is_empty()).map(Value::from);
        let content = match fault {
            Some(fault) => Err(Rejected { request_id: request_id(), ..fault }),
            None => self.request(line, &cells),
        };
        let id = self.id_column.map(|at| cells[at].trim().to_owned()).filter(|id| !id.is_empty());
        let cells = verbatim.map_or_else(|| text.with_own_line_ends(line, cells), |row| vec![row]);
        Ok(Some(Row { sheet_row: Some(sheet_row), id, ..Row::on_line(line, content, cells) }))
    }

    fn next_record(&mut self, text: &mut Text<impl Read>) -> io::Result<Option<Record>> {
        if let Some(first) = self.first_row.take() {
            return Ok(Some(first));
        }
        while let Some(record) = self.read(text)? {
            // Exports that were joined end to end repeat their header.
            let is_header = self.has_header && self.header.len() > 1 && record.cells == self.header;
            let lines = record.last_line - record.line + 1;
            match (record.is_filler(), is_header) {
                (true, _) => self.skipped.add(Reason::Empty, lines),
                (_, true) => self.skipped.add(Reason::RepeatedHeader, lines),
                _ => return Ok(Some(record)),
            }
        }
        Ok(None)
    }

    fn request(&mut self, line: u64, cells: &[String]) -> Result<Envelope, Rejected> {
        let values = values(cells, cells.len());
        if self.holds_json {
            let own = match json_row(&cells[0]).unwrap_or_else(|| values[0].clone()) {
                Value::Object(fields) => fields.into_iter().collect(),
                other => vec![("state".to_owned(), other)],
            };
            let added = self.header.iter().map(|name| name.trim().to_owned()).zip(values).skip(1);
            return self.maker.of_fields(line, own.into_iter().chain(added).collect());
        }
        let is_padding = |at: usize| self.header[at].trim().is_empty() && values[at] == "";
        let shown = self.roles.state.iter().copied().filter(|&at| !is_padding(at));
        self.maker.of_columns(line, &self.roles, shown, &values, Source::Table)
    }

    fn describe_fault(&self, record: &Record) -> Option<Rejected> {
        let invalid = |message: Phrase| rejected(ErrorCode::InvalidRequest, message);
        Some(match record.fault? {
            Fault::TooLong => too_long(self.reader.max_bytes),
            Fault::TooWide => {
                rejected(ErrorCode::LimitExceeded, format!("more than {MAX_COLUMNS} columns"))
            }
            Fault::NotText => not_text(ErrorCode::InvalidRequest),
            Fault::UnclosedQuote => invalid(phrase!(
                "a cell opens a quote and does not close it; inside quotes, write a quote as \"\", \
                 or read every quote as text with ",
                no_quotes(),
            )),
            Fault::MayBeRows => invalid(phrase!(
                format!("quotes join the lines up to {}, ", record.last_line),
                "which could also be rows of their own; give ",
                Setting::Quotes.set_to(Quotes::Doubled),
                " for one row, or ",
                no_quotes(),
                " for several",
            )),
        })
    }
}

/// An object or an array, if the cell is just as Jet writes one.
fn json_row(cell: &str) -> Option<Value> {
    let value =
        cell.starts_with(['{', '[']).then(|| wire::parse_state(cell.as_bytes()))?.ok()?.value;
    (serde_json::to_string(&value).ok()? == cell).then_some(value)
}

fn is_an_id(name: &str) -> bool {
    name.rsplit([' ', '_', '-']).next().is_some_and(|word| word.eq_ignore_ascii_case("id"))
}

fn no_quotes() -> Phrase {
    Setting::Quotes.set_to(Quotes::None).into()
}

fn too_many(cells: usize, columns: usize) -> Rejected {
    let message = phrase!(
        "{cells} cells, but the table has {columns} columns; put quotes around a cell that holds \
         the delimiter, or name the header's line with ",
        Setting::HeaderLine,
    );
    rejected(ErrorCode::InvalidRequest, message)
}

fn values(cells: &[String], width: usize) -> Vec<Value> {
    (0..width).map(|column| cells.get(column).map_or("", |cell| cell.trim()).into()).collect()
}

/// The row numbers that pandas and R write first. Read and saved again, pandas gives them a name.
fn counts_rows(column: usize, name: &str, sample: &[Record]) -> bool {
    if !((column == 0 && name.is_empty()) || name.starts_with("Unnamed: 0")) {
        return false;
    }
    let number = |row: &Record| row.cells.get(column)?.trim().parse::<u64>().ok();
    let numbers: Vec<_> = sample.iter().map(number).collect::<Option<_>>().unwrap_or_default();
    // A shuffled frame keeps its numbers, and frames that were joined each start again.
    let are_distinct = numbers.iter().collect::<HashSet<_>>().len() == numbers.len();
    let count_up = numbers.windows(2).all(|pair| pair[1] == 0 || pair[1] - 1 == pair[0]);
    !numbers.is_empty() && (are_distinct || count_up)
}
