//! Reads requests from JSON and holds them to the contract.

mod chat_images;
mod errors;
mod json;
mod limits;
pub(crate) mod question;
mod reader;
#[cfg(test)]
mod tests;
mod validate;

use indexmap::IndexMap;
use serde_json::{Map, Value};

use crate::{Error, Question, Request, Setting, failure};
use errors::{invalid, mismatch};
pub use json::{Rejected, State, id_among, parse_state};
pub use limits::{
    MAX_CANDIDATES, MAX_LINE_BYTES, MAX_NESTING, MAX_QUESTIONS, MAX_TEXT_BYTES, too_much_text,
};
pub use validate::{is_id, validate};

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
    /// A key that an object in the state or the labels has twice. Its last value counts.
    pub repeated_key: Option<String>,
}

impl Request {
    /// Reads one request as `jet judge` does.
    pub fn from_json(json: &str) -> Result<Self, Error> {
        // The caller may look inside the state, so it is built however many values it has.
        let (fields, _) =
            json::read_request(json.as_bytes(), &["images"], false).map_err(|it| it.error)?;
        Ok(envelope(fields, Mode::Text)?.request)
    }
}

/// Reads and validates one request.
pub fn parse(bytes: &[u8], mode: Mode) -> Result<Envelope, Rejected> {
    let (fields, repeated_key) = json::read_request(bytes, &["images"], true)?;
    Ok(Envelope { repeated_key, ..from_fields(fields, mode)? })
}

/// The first half of [`parse`]. `image_fields` are kept too, and their strings do not count as
/// text.
pub fn read_fields(bytes: &[u8], image_fields: &[&str]) -> Result<Map<String, Value>, Rejected> {
    Ok(json::read_request(bytes, image_fields, true)?.0)
}

/// The second half of [`parse`].
pub fn from_fields(fields: Map<String, Value>, mode: Mode) -> Result<Envelope, Rejected> {
    let request_id = id_among(&fields);
    envelope(fields, mode).map_err(|error| Rejected { request_id, error })
}

/// What [`parse`] reads as this request.
pub fn write(Request { state, questions, request_id }: Request) -> Value {
    let questions = question::write_all(&questions);
    let fields = [("request_id", request_id.into()), ("state", state), ("questions", questions)];
    fields.into_iter().collect()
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

fn envelope(mut fields: Map<String, Value>, mode: Mode) -> Result<Envelope, Error> {
    let state = fields.remove("state");
    let mut take = |name| fields.remove(name).filter(|value| !value.is_null());
    let images = match take("images") {
        None => Vec::new(),
        Some(Value::Array(images)) => images,
        Some(other) => return Err(mismatch(&["images"], "an array of images", &other)),
    };
    if mode == Mode::Text && !images.is_empty() {
        let error = failure!(Unsupported, "this reads text only; images need ", Setting::Vision);
        return Err(error.in_field(&["images"]));
    }
    if mode == Mode::Text && state.is_none() {
        return Err(invalid(&["state"], "missing; give the text or JSON value to judge"));
    }
    let questions = take("questions")
        .ok_or_else(|| invalid(&["questions"], "missing; give an object from id to question"))?;
    let request = Request {
        state: state.unwrap_or_default(),
        questions: question::read_all(questions)?,
        request_id: take("request_id"),
    };
    validate(&request)?;
    Ok(Envelope { request, expected: take("expected"), images, repeated_key: None })
}
