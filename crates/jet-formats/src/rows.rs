//! An input of any format as one iterator of rows: a request for each record.

use std::io::{self, Read};

use jet_core::wire::{self, Envelope, Mode, Rejected, State};
use jet_core::{Error, ErrorCode, Phrase, Setting, failure, phrase};
use serde_json::Value;

use crate::added_columns::INPUT;
use crate::faults::{checked_text, unusable};
use crate::names::{as_text, list};
use crate::notices::Topic;
use crate::options::ReadOptions;
use crate::record::{Content, Record};
use crate::records::Records;
use crate::request_maker::{RequestMaker, has_nothing_to_judge, rejected};
use crate::row::Row;
use crate::table::{Heading, Skipped, Table};
use crate::table_columns::TableColumns;

/// The rows of an input. An `Err` means that the input itself failed, and is the last item.
///
/// A source that is a stream may return `WouldBlock` when its writer has been silent for a while.
/// The reader then stops waiting for lookahead that it could use but does not need, and otherwise
/// just asks again.
pub struct Rows<R> {
    pub(crate) records: Records<R>,
    pub(crate) maker: RequestMaker,
    columns: TableColumns,
    /// How to read each record, if it is a whole request.
    request_mode: Option<Mode>,
    count: u64,
    /// What to say if the first record turns out to be the only one.
    lone_record_warning: Option<Phrase>,
    has_ended: bool,
}

impl<R: Read> Rows<R> {
    /// For text. It reads a table's header, and nothing of any other input.
    pub fn open(source: R, options: ReadOptions) -> io::Result<Self> {
        Self::of_records(Records::of_text(source, &options)?, &options)
    }

    pub(crate) fn of_records(records: Records<R>, options: &ReadOptions) -> io::Result<Self> {
        let mut maker = RequestMaker::new(options).map_err(unusable)?;
        let request_mode = options.questions.is_none().then_some(options.mode);
        let mut columns = TableColumns::default();
        if let Some(Table { header, sample, .. }) = records.table() {
            let is_text = records.text().is_some();
            columns = TableColumns::new(header, sample, is_text, &mut maker).map_err(unusable)?;
        } else if request_mode.is_none() {
            columns.header.push(INPUT.into());
        }
        let (count, lone_record_warning, has_ended) = (0, None, false);
        Ok(Self { records, maker, columns, request_mode, count, lone_record_warning, has_ended })
    }

    /// The names of the rows' cells. Whole requests have none.
    pub fn header(&self) -> &[String] {
        &self.columns.header
    }

    /// None but for a table that is read verbatim.
    pub fn heading(&self) -> Option<&Heading> {
        self.records.table()?.heading.as_ref()
    }

    /// The lines of a table so far that were neither its header nor rows.
    pub fn skipped(&self) -> Skipped {
        self.records.table().map(|table| table.skipped.clone()).unwrap_or_default()
    }

    fn row(&mut self, Record { line, sheet_row, content, fault, verbatim }: Record) -> Row {
        self.count += 1;
        let mut row = match (content, self.request_mode) {
            (Content::Json(bytes), Some(mode)) => {
                let parsed = wire::parse(&bytes, mode);
                let request_id = parsed.as_ref().err().and_then(|it| it.request_id.clone());
                let content = fault.map_or(parsed, |error| Err(Rejected { request_id, error }));
                Row::on_line(line, content, Vec::new())
            }
            (Content::Json(bytes), None) => self.of_json(line, bytes, fault),
            (Content::Text(text), _) => {
                let request = || self.maker.of_value(line, text.trim().into());
                Row::on_line(line, fault.map(rejected).map_or_else(request, Err), vec![text])
            }
            (Content::Cells { cells, are_shifted, formulas }, _) => {
                self.columns.row(&mut self.maker, line, cells, are_shifted, &formulas, fault)
            }
        };
        if let Ok(envelope) = &row.content {
            if let Some(key) = &envelope.repeated_key {
                self.maker.notices.warn_once(Topic::RepeatedKey, || {
                    let consequence = " is repeated, and only a repeated key's last value is read";
                    phrase!("line {line}: the key ", list(&[key]), consequence)
                });
            }
            if self.request_mode.is_none() && has_nothing_to_judge(envelope) {
                let error =
                    failure!(InvalidRequest, "the row has neither text nor an image to judge");
                let request_id = envelope.request.request_id.clone();
                (row.content, row.is_blank) = (Err(Rejected { request_id, error }), true);
            }
        }
        let place = |it: Rejected| Rejected { error: it.error.at(format!("line {line}")), ..it };
        let cells = verbatim.map_or(row.cells, |verbatim| vec![verbatim]);
        Row {
            sheet_row,
            cells,
            group: self.maker.group.take(),
            content: row.content.map_err(place),
            ..row
        }
    }

    /// A JSON value as a state, and as one cell of text.
    fn of_json(&mut self, line: u64, bytes: Vec<u8>, fault: Option<Error>) -> Row {
        let is_alone =
            self.count == 1 && matches!(&self.records, Records::Json(_, it) if !it.has_read_a_list);
        self.lone_record_warning = (is_alone && bytes.starts_with(b"[")).then(lone_array);
        if let Some(fault) = fault {
            return Row::on_line(line, Err(rejected(fault)), vec![String::new()]);
        }
        let (mut cell, fault) = checked_text(bytes, ErrorCode::InvalidJson);
        let parsed =
            fault.map_or_else(|| wire::parse_state(cell.as_bytes()), Err).map_err(rejected);
        // An export has all its rows on one line.
        let id = parsed
            .as_ref()
            .ok()
            .map(|it| &it.value["id"])
            .filter(|it| wire::is_id(it) && !it.is_null())
            .map(as_text);
        let content = parsed.and_then(|State { value, repeated_key, is_folded }| {
            if is_alone && holds_rows(&value) {
                self.lone_record_warning = Some(lone_object());
            }
            if !is_folded {
                // The text is freed first, as it may be large.
                drop(std::mem::take(&mut cell));
                cell = as_text(&value);
            }
            self.maker.of_value(line, value).map(|it| Envelope { repeated_key, ..it })
        });
        Row { id, ..Row::on_line(line, content, vec![cell]) }
    }
}

impl<R: Read> Iterator for Rows<R> {
    type Item = io::Result<Row>;

    fn next(&mut self) -> Option<Self::Item> {
        if self.has_ended {
            return None;
        }
        let record = self.records.next().transpose();
        self.has_ended = !matches!(record, Some(Ok(_)));
        if record.is_none() {
            self.maker.warn_of_absent_fields();
        }
        if let Some(warning) = self.lone_record_warning.take_if(|_| record.is_none()) {
            self.maker.notices.notify.warn(warning);
        }
        Some(record?.map(|record| self.row(record)))
    }
}

/// As in `{"data": [{…}, {…}]}`, or a data frame's `{"text": {"0": …, "1": …}}`.
fn holds_rows(value: &Value) -> bool {
    let is_rows = |field: &Value| field[1].is_object() || field.get("1").is_some();
    value.as_object().is_some_and(|fields| fields.values().any(is_rows))
}

fn lone_object() -> Phrase {
    phrase!(
        "the whole input is one object, which is judged as one state; if it holds rows, save them \
         as an array, as pandas does with orient=\"records\""
    )
}

fn lone_array() -> Phrase {
    phrase!(
        "the whole input is one array, which is judged as one state; ",
        Setting::InputFormat.set_to("json"),
        " makes a row of each item",
    )
}
