//! Parses the three kinds of JSON document: a request, a questions file and a row.

use std::fmt;

use serde::de::{self, DeserializeSeed, Deserializer, IgnoredAny, MapAccess, Visitor};
use serde_json::value::RawValue;
use serde_json::{Map, Value};

use super::errors::{invalid, not_json};
use super::limits::{MAX_TEXT_BYTES, MAX_VALUES, TextBudget};
use super::reader::{Pass, Reader};
use super::validate::is_id;
use crate::{Error, Phrase, Setting, failure, phrase};

const TEXT_FIELDS: [&str; 4] = ["state", "questions", "request_id", "expected"];
const ONE_OBJECT: &str = "a request is one JSON object";

/// A request's known fields, and a key that an object in its state or labels has twice.
type RequestFields = (Map<String, Value>, Option<String>);

/// Why a line is not a valid request, with its id if that could be read.
#[derive(Debug, Clone, PartialEq, serde::Serialize)]
pub struct Rejected {
    #[serde(skip_serializing_if = "Option::is_none")]
    pub request_id: Option<Value>,
    pub error: Error,
}

/// A JSON value that is to be a state.
#[derive(Debug)]
pub struct State {
    pub value: Value,
    /// A key that an object has twice. Its last value counts.
    pub repeated_key: Option<String>,
    /// Whether any of it had so many values that it was kept as JSON text.
    pub is_folded: bool,
}

/// Whether the text is long enough to hold more than [`MAX_VALUES`].
fn is_long(bytes: &[u8]) -> bool {
    bytes.len() > 2 * MAX_VALUES
}

/// With `may_keep_text`, a part with too many values stays JSON text.
pub(super) fn read_request(
    bytes: &[u8],
    image_fields: &[&str],
    may_keep_text: bool,
) -> Result<RequestFields, Rejected> {
    if is_long(bytes) {
        read_request_in(Pass::Measure, bytes, image_fields)?;
    }
    let pass = if is_long(bytes) && may_keep_text { Pass::BoundedRequest } else { Pass::Build };
    read_request_in(pass, bytes, image_fields)
}

fn read_request_in(
    pass: Pass,
    bytes: &[u8],
    image_fields: &[&str],
) -> Result<RequestFields, Rejected> {
    let mut fields = Map::new();
    let mut reader = Reader::new(pass);
    let outcome = parse_whole(bytes, |json| {
        json.deserialize_map(RequestVisitor(&mut reader, &mut fields, image_fields))
    });
    if reader.limit.is_some() && !fields.contains_key("request_id") {
        fields.extend(only_id(bytes).map(|id| ("request_id".to_owned(), id)));
    }
    let (refused, tolerated): (Vec<_>, Vec<_>) =
        reader.repeated.into_iter().partition(|path| path.len() == 1 || path[0] == "questions");
    let error = match (outcome, refused.first()) {
        (Ok(()), None) => return Ok((fields, last_key(tolerated))),
        (Ok(()), Some(path)) => duplicate(path),
        (Err(error), _) => reader.limit.unwrap_or_else(|| not_a_request(bytes, &error)),
    };
    // The fields that were read before a failure give even a cut-off line its id.
    Err(Rejected { request_id: id_among(&fields), error })
}

/// The `request_id`, if it can be echoed.
pub fn id_among(fields: &Map<String, Value>) -> Option<Value> {
    fields.get("request_id").filter(|id| is_id(id)).cloned()
}

fn not_a_request(bytes: &[u8], error: &serde_json::Error) -> Error {
    if !error.is_data() || str::from_utf8(bytes).is_err() {
        not_json(bytes, error, ONE_OBJECT.into())
    } else if serde_json::from_slice::<IgnoredAny>(bytes).is_ok() {
        failure!(InvalidRequest, "request: expected an object with `state` and `questions`")
    } else {
        failure!(InvalidJson, "not valid JSON; {ONE_OBJECT}")
    }
}

/// Finds an id that follows a field past a limit, without keeping that field.
fn only_id(bytes: &[u8]) -> Option<Value> {
    #[derive(serde::Deserialize)]
    struct OnlyId<'a> {
        #[serde(borrow)]
        request_id: &'a RawValue,
    }
    let id = serde_json::from_slice::<OnlyId>(bytes).ok()?.request_id.get();
    (id.len() <= MAX_TEXT_BYTES && !id.starts_with(['[', '{']))
        .then(|| serde_json::from_str(id).ok())?
}

pub(super) fn read_questions(bytes: &[u8]) -> Result<Value, Error> {
    let mut reader = Reader::new(Pass::Build);
    (reader.path, reader.budget) = (vec!["questions".into()], Some(TextBudget::default()));
    match parse_whole(bytes, |json| reader.field_value().deserialize(json)) {
        Ok(value) => reader.repeated.first().map_or(Ok(value), |path| Err(duplicate(path))),
        Err(error) => Err(reader.limit.unwrap_or_else(|| {
            let hint = "a questions file is one JSON object from id to question";
            not_json(bytes, &error, hint.into()).in_field(&keys(&reader.path))
        })),
    }
}

/// Reads a row of JSON. Its text is not yet held to a limit, as the model may see only some of it.
pub fn parse_state(bytes: &[u8]) -> Result<State, Error> {
    let read = |pass| {
        let mut reader = Reader::new(pass);
        reader.path.push("state".into());
        match parse_whole(bytes, |json| reader.field_value().deserialize(json)) {
            Ok(value) => Ok((value, reader)),
            Err(error) => Err(reader.limit.unwrap_or_else(|| not_json(bytes, &error, or_text()))),
        }
    };
    let mut pass = Pass::Build;
    if is_long(bytes) {
        let (outline, reader) = read(Pass::Measure)?;
        let has_fields = outline.is_object() && reader.last_length <= MAX_VALUES;
        pass = Pass::BoundedRow { depth: if has_fields { 2 } else { 1 } };
    }
    let (value, reader) = read(pass)?;
    Ok(State { value, is_folded: reader.has_kept_text, repeated_key: last_key(reader.repeated) })
}

fn or_text() -> Phrase {
    phrase!("for plain text or a table, set ", Setting::InputFormat, " to lines, csv or tsv")
}

fn parse_whole<'a, T>(
    bytes: &'a [u8],
    read: impl FnOnce(
        &mut serde_json::Deserializer<serde_json::de::StrRead<'a>>,
    ) -> serde_json::Result<T>,
) -> serde_json::Result<T> {
    let text = str::from_utf8(bytes).map_err(de::Error::custom)?;
    let mut json = serde_json::Deserializer::from_str(text);
    let value = read(&mut json)?;
    json.end().map(|()| value)
}

fn keys(path: &[String]) -> Vec<&str> {
    path.iter().map(String::as_str).collect()
}

fn last_key(paths: Vec<Vec<String>>) -> Option<String> {
    paths.into_iter().next()?.pop()
}

fn duplicate(path: &[String]) -> Error {
    invalid(&keys(path), "duplicate key; write each key once")
}

struct RequestVisitor<'a>(&'a mut Reader, &'a mut Map<String, Value>, &'a [&'a str]);

impl<'de> Visitor<'de> for RequestVisitor<'_> {
    type Value = ();

    fn expecting(&self, formatter: &mut fmt::Formatter<'_>) -> fmt::Result {
        formatter.write_str("an object")
    }

    fn visit_map<A: MapAccess<'de>>(self, mut map: A) -> Result<(), A::Error> {
        let Self(reader, fields, image_fields) = self;
        while let Some(key) = map.next_key::<String>()? {
            reader.is_in_images = image_fields.contains(&key.as_str());
            if !reader.is_in_images && !TEXT_FIELDS.contains(&key.as_str()) {
                map.next_value::<IgnoredAny>()?;
                continue;
            }
            (reader.path, reader.budget) = (vec![key.clone()], Some(TextBudget::default()));
            let value = map.next_value_seed(reader.field_value())?;
            if fields.insert(key, value).is_some() {
                // This is an error, so it outranks a repeat inside the field.
                reader.repeated.retain(|path| path[0] != reader.path[0]);
                reader.note_repeat();
            }
        }
        Ok(())
    }
}
