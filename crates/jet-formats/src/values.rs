//! JSON values as states.

use jet_core::wire::{self, Envelope, MAX_TEXT_BYTES, Rejected};
use jet_core::{Error, ErrorCode, Phrase, Setting, failure, phrase};
use serde_json::{Map, Value};

use crate::columns::{RequestMaker, Roles, Source, nothing_to_see, what_the_model_sees};
use crate::faults::{not_text, rejected};
use crate::options::Notice;

pub struct Values {
    maker: RequestMaker,
    notify: fn(Notice),
    has_named_hidden_fields: bool,
}

impl Values {
    pub fn new(maker: RequestMaker, notify: fn(Notice)) -> Self {
        Self { maker, notify, has_named_hidden_fields: false }
    }

    /// The request, and the value as one cell of text.
    pub fn read(&mut self, bytes: &[u8]) -> (Result<Envelope, Rejected>, String) {
        match parse(bytes) {
            Ok(value) => {
                let cell = value.as_str().map_or_else(|| value.to_string(), str::to_owned);
                (self.request(value), cell)
            }
            Err(error) => {
                (Err(Rejected { request_id: None, error }), String::from_utf8_lossy(bytes).into())
            }
        }
    }

    fn request(&mut self, value: Value) -> Result<Envelope, Rejected> {
        let invalid = |message: Phrase| rejected(ErrorCode::InvalidRequest, message);
        let chosen = self.maker.chosen_state_columns();
        let fields = match value {
            Value::Object(fields) => fields,
            _ if chosen > 0 => {
                return Err(invalid(phrase!(Setting::StateColumns, " needs a JSON object a row")));
            }
            other => return self.maker.request(other, &Roles::default(), &[]),
        };
        if chosen == 0 && fields.contains_key("state") && fields.contains_key("questions") {
            return Err(invalid(phrase!(
                "this row has questions of its own; leave out ",
                Setting::Questions,
                ", or add ",
                Setting::StateColumns.set_to("state"),
                " to ask only the file's",
            )));
        }
        let (names, values): (Vec<String>, Vec<Value>) = fields.into_iter().unzip();
        let names: Vec<&str> = names.iter().map(String::as_str).collect();
        let roles = self.maker.assign(&names, Source::JsonObject).map_err(invalid)?;
        if !names.is_empty() && roles.state.is_empty() && !roles.has_images() {
            let request_id = roles.id.map(|at| values[at].clone()).filter(wire::is_id);
            return Err(Rejected { request_id, ..invalid(nothing_to_see(&names)) });
        }
        if chosen == 0 && roles.state.len() < names.len() && !self.has_named_hidden_fields {
            self.has_named_hidden_fields = true;
            let seen: Vec<_> = roles.state.iter().map(|&field| names[field]).collect();
            (self.notify)(what_the_model_sees("fields", &seen));
        }
        let state = match roles.state[..] {
            [only] if chosen == 1 || names[only] == "state" => values[only].clone(),
            _ => {
                let entries =
                    roles.state.iter().map(|&at| (names[at].to_owned(), values[at].clone()));
                Value::Object(Map::from_iter(entries))
            }
        };
        self.maker.request(state, &roles, &values)
    }
}

fn parse(bytes: &[u8]) -> Result<Value, Error> {
    // Each comma is text, or stands for an entry that takes far more memory than its bytes.
    if bytes.iter().filter(|&&byte| byte == b',').count() > MAX_TEXT_BYTES {
        return Err(wire::too_much_text().in_field(&["state"]));
    }
    let text = std::str::from_utf8(bytes).map_err(|_| not_text(ErrorCode::InvalidJson))?;
    serde_json::from_str(text).map_err(|error| {
        let cause = error.to_string().replace(" at line 1 column", " at column");
        if cause.starts_with("recursion limit") {
            return wire::too_deep().in_field(&["state"]);
        }
        failure!(
            InvalidJson,
            "not valid JSON: {cause}; for plain text or a table, set ",
            Setting::InputFormat,
            " to lines, csv or tsv"
        )
    })
}
