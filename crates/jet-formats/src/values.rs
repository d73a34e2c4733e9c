//! JSON values as states.

use jet_core::wire::{self, Envelope, Rejected, State};
use jet_core::{ErrorCode, Setting, phrase};
use serde_json::Value;

use crate::faults::not_text;
use crate::notices::{Notice, Notices};
use crate::request_maker::RequestMaker;

pub struct Values {
    pub maker: RequestMaker,
    notices: Notices,
    rows: u64,
    last_was_array: bool,
    /// The first row is an object like those in which programs wrap a table.
    first_holds_rows: bool,
}

impl Values {
    pub fn new(maker: RequestMaker, notify: fn(Notice)) -> Self {
        let notices = Notices::new(notify);
        Self { maker, notices, rows: 0, last_was_array: false, first_holds_rows: false }
    }

    /// The request, and the value as one cell of text.
    pub fn read(&mut self, line: u64, bytes: Vec<u8>) -> (Result<Envelope, Rejected>, String) {
        self.count(&bytes);
        let text = match String::from_utf8(bytes) {
            Ok(text) => text,
            Err(damaged) => {
                let error = not_text(ErrorCode::InvalidJson);
                return (Err(error), String::from_utf8_lossy(damaged.as_bytes()).into());
            }
        };
        match wire::parse_state(text.as_bytes()) {
            Ok(State { value, repeated_key, is_folded }) => {
                self.first_holds_rows |= self.rows == 1 && holds_rows(&value);
                let cell = if is_folded { text } else { as_cell(text, &value) };
                (self.maker.of_value(line, value).map(|it| Envelope { repeated_key, ..it }), cell)
            }
            Err(error) => (Err(Rejected { request_id: None, error }), text),
        }
    }

    /// Notes a row by its first bytes.
    pub fn count(&mut self, start: &[u8]) {
        self.rows += 1;
        self.last_was_array = start.starts_with(b"[");
    }

    /// For the end of an input that was not a list of rows.
    pub fn warn_of_a_lone_table(&self) {
        if self.rows == 1 && self.first_holds_rows {
            self.notices.warn(phrase!(
                "the whole input is one object, which is judged as one state; if it holds rows, \
                 save them as an array, as pandas does with orient=\"records\""
            ));
        }
        if self.rows == 1 && self.last_was_array {
            self.notices.warn(phrase!(
                "the whole input is one array, which is judged as one state; ",
                Setting::InputFormat.set_to("json"),
                " makes a row of each item",
            ));
        }
    }
}

/// As in `{"data": [{…}, {…}]}`, or a data frame's `{"text": {"0": …, "1": …}}`.
fn holds_rows(value: &Value) -> bool {
    let is_rows = |field: &Value| field[1].is_object() || field.get("1").is_some();
    value.as_object().is_some_and(|fields| fields.values().any(is_rows))
}

/// Takes the row's `text` to free it first, as it may be large.
fn as_cell(text: String, value: &Value) -> String {
    drop(text);
    value.as_str().map_or_else(|| value.to_string(), str::to_owned)
}
