//! Reads requests from JSON and holds them to the contract.

mod json;
mod question;
#[cfg(test)]
mod tests;
mod validate;

use indexmap::IndexMap;
use serde_json::{Map, Value};

use crate::{Error, ErrorCode, Question, Request};
pub use validate::validate;

/// The longest input line, in bytes.
pub const MAX_LINE_BYTES: usize = 32 << 20;
/// The most text in one request's state and questions, in bytes.
pub const MAX_TEXT_BYTES: usize = 4 << 20;
/// The deepest nesting of arrays and objects, the request's own object included.
pub const MAX_NESTING: usize = 100;
/// The most questions in one request.
pub const MAX_QUESTIONS: usize = 1024;
/// The most options or levels in one question.
pub const MAX_CANDIDATES: usize = 4096;

/// Whether a request may carry images.
#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub enum Mode {
    /// `state` is required, and images are an error.
    Text,
    /// `state` is optional, and images are passed on.
    Multimodal,
}

/// A request with the fields that travel beside it.
#[derive(Debug, Clone, PartialEq)]
pub struct Envelope {
    pub request: Request,
    /// The labels, unchecked: only the commands that use them know what they need.
    pub expected: Option<Value>,
    /// The entries of `images`, unchecked.
    pub images: Vec<Value>,
}

/// Why a line is no request, with its id if that could be read.
#[derive(Debug, Clone, PartialEq)]
pub struct Rejected {
    pub request_id: Option<Value>,
    pub error: Error,
}

/// Reads and validates one request.
pub fn parse(bytes: &[u8], mode: Mode) -> Result<Envelope, Rejected> {
    let (mut fields, outcome) = json::read_fields(bytes);
    let id = fields.get("request_id").filter(|id| is_id(id)).cloned();
    outcome
        .and_then(|()| envelope(&mut fields, mode))
        .map_err(|error| Rejected { request_id: id, error })
}

/// Whether a value can come back as it was written. A number past 64 bits has been rounded.
pub fn is_id(value: &Value) -> bool {
    let is_small = || value.as_f64().is_some_and(|number| number.abs() < i64::MAX as f64);
    value.is_string() || value.is_i64() || value.is_u64() || is_small()
}

/// Reads a questions file: the `questions` object itself, or an object with that one field.
pub fn parse_questions(bytes: &[u8]) -> Result<IndexMap<String, Question>, Error> {
    let mut value = json::read_questions(bytes)?;
    // A question may itself be called "questions"; its `type` is then a string.
    if let Some(inner) = value.get_mut("questions").filter(|inner| !inner["type"].is_string()) {
        value = inner.take();
    }
    let request = Request { questions: question::read_all(value)?, ..Request::new("") };
    validate(&request)?;
    Ok(request.questions)
}

fn envelope(fields: &mut Map<String, Value>, mode: Mode) -> Result<Envelope, Error> {
    let state = fields.remove("state");
    let mut take = |name| fields.remove(name).filter(|value| !value.is_null());
    let images = match take("images") {
        None => Vec::new(),
        Some(Value::Array(images)) => images,
        Some(other) => return Err(mismatch("images", "an array of images", &other)),
    };
    if mode == Mode::Text && !images.is_empty() {
        let message = "images: this command reads text only; use `jet judge-multimodal`";
        return Err(Error::new(ErrorCode::Unsupported, message));
    }
    if mode == Mode::Text && state.is_none() {
        return Err(invalid("state", "missing; give the text or JSON value to judge"));
    }
    let questions = take("questions")
        .ok_or_else(|| invalid("questions", "missing; give an object from id to question"))?;
    let request = Request {
        state: state.unwrap_or_default(),
        questions: question::read_all(questions)?,
        request_id: take("request_id"),
    };
    validate(&request)?;
    Ok(Envelope { request, expected: take("expected"), images })
}

/// The path of a question in messages.
pub fn question_path(id: &str) -> String {
    field_path("questions", id)
}

/// Appends a key to a path. Odd keys are quoted, and long ones shortened, so that a message stays
/// one short line.
fn field_path(parent: &str, key: &str) -> String {
    let plain = |c: char| c.is_alphanumeric() || c == '_' || c == '-';
    match (parent, key) {
        _ if key.is_empty() || key.len() > 60 || !key.chars().all(plain) => {
            format!("{parent}[{}]", quoted(key))
        }
        ("", _) => key.to_owned(),
        _ => format!("{parent}.{key}"),
    }
}

fn quoted(text: &str) -> String {
    let end = text.floor_char_boundary(60);
    format!("{:?}{}", &text[..end], if end < text.len() { "…" } else { "" })
}

fn invalid(path: &str, problem: impl std::fmt::Display) -> Error {
    Error::new(ErrorCode::InvalidRequest, format!("{path}: {problem}"))
}

fn mismatch(path: &str, wanted: &str, found: &Value) -> Error {
    let found = match found {
        Value::Null => "null".to_owned(),
        Value::Bool(_) | Value::Number(_) => found.to_string(),
        Value::String(text) => quoted(text),
        Value::Array(_) => "an array".to_owned(),
        Value::Object(_) => "an object".to_owned(),
    };
    invalid(path, format_args!("expected {wanted}, found {found}"))
}

/// The error for a field past [`MAX_NESTING`].
pub fn too_deep(path: &str) -> Error {
    let message = format!("{path}: nested more than {MAX_NESTING} levels deep; flatten it");
    Error::new(ErrorCode::LimitExceeded, message)
}

/// The error for a field past [`MAX_TEXT_BYTES`].
pub fn too_much_text(path: &str) -> Error {
    let mebibytes = MAX_TEXT_BYTES >> 20;
    let message = format!("{path}: a request holds at most {mebibytes} MiB of text; split it");
    Error::new(ErrorCode::LimitExceeded, message)
}
