//! JSON values as states.

use jet_core::wire::{self, Envelope, MAX_TEXT_BYTES, Rejected};
use jet_core::{Error, ErrorCode};
use serde_json::{Map, Value};

use crate::columns::{Asking, Jobs, Source, list, nothing_to_see};
use crate::rows::rejected;

pub struct Values {
    asking: Asking,
    has_named_hidden_fields: bool,
}

impl Values {
    pub fn new(asking: Asking) -> Self {
        Self { asking, has_named_hidden_fields: false }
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
        let invalid = |message: &str| rejected(ErrorCode::InvalidRequest, message);
        let chosen = self.asking.chosen_state_columns();
        let fields = match value {
            Value::Object(fields) => fields,
            _ if chosen > 0 => return Err(invalid("--state-columns needs a JSON object a row")),
            other => return self.asking.request(other, &Jobs::default(), &[]),
        };
        if chosen == 0 && fields.contains_key("state") && fields.contains_key("questions") {
            return Err(invalid(
                "this row has questions of its own; leave out --questions, \
                 or add `--state-columns state` to ask only the file's",
            ));
        }
        let (names, values): (Vec<String>, Vec<Value>) = fields.into_iter().unzip();
        let names: Vec<&str> = names.iter().map(String::as_str).collect();
        let jobs = self.asking.assign(&names, Source::JsonObject).map_err(|why| invalid(&why))?;
        if !names.is_empty() && jobs.state.is_empty() && !jobs.has_images() {
            let request_id = jobs.id.map(|at| values[at].clone()).filter(wire::is_id);
            return Err(Rejected { request_id, ..invalid(&nothing_to_see(&names)) });
        }
        if chosen == 0 && jobs.state.len() < names.len() && !self.has_named_hidden_fields {
            self.has_named_hidden_fields = true;
            let seen: Vec<_> = jobs.state.iter().map(|&field| names[field]).collect();
            tracing::info!(
                "The model sees the fields {}; --state-columns changes that",
                list(&seen)
            );
        }
        let state = match jobs.state[..] {
            [only] if chosen == 1 || names[only] == "state" => values[only].clone(),
            _ => {
                let entries =
                    jobs.state.iter().map(|&at| (names[at].to_owned(), values[at].clone()));
                Value::Object(Map::from_iter(entries))
            }
        };
        self.asking.request(state, &jobs, &values)
    }
}

fn parse(bytes: &[u8]) -> Result<Value, Error> {
    // Each comma is text, or stands for an entry that takes far more memory than its bytes.
    if bytes.iter().filter(|&&byte| byte == b',').count() > MAX_TEXT_BYTES {
        return Err(wire::too_much_text("state"));
    }
    let text =
        std::str::from_utf8(bytes).map_err(|_| crate::rows::not_text(ErrorCode::InvalidJson))?;
    serde_json::from_str(text).map_err(|error| {
        let cause = error.to_string().replace(" at line 1 column", " at column");
        if cause.starts_with("recursion limit") {
            return wire::too_deep("state");
        }
        let hint = "for plain text or a table, set --input-format to lines, csv or tsv";
        Error::new(ErrorCode::InvalidJson, format!("not valid JSON: {cause}; {hint}"))
    })
}
