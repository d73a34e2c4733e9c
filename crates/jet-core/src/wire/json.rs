//! JSON parsing that sees repeated keys and stops as soon as a limit is passed.

use std::fmt;

use serde::de::{self, DeserializeSeed, Deserializer, IgnoredAny, MapAccess, SeqAccess, Visitor};
use serde_json::value::RawValue;
use serde_json::{Map, Value};

use super::faults::invalid;
use super::limits::{MAX_TEXT_BYTES, TextBudget, check_depth};
use crate::{Error, ErrorCode};

const TEXT_FIELDS: [&str; 4] = ["state", "questions", "request_id", "expected"];

/// Reads a request's known fields. Those read before a failure are returned with it, so that even
/// a cut-off line can be answered with its id.
pub(super) fn read_fields(
    bytes: &[u8],
    image_fields: &[&str],
) -> (Map<String, Value>, Result<(), Error>) {
    let mut fields = Map::new();
    let mut reader = Reader::default();
    let outcome =
        whole(bytes, |json| json.deserialize_map(Fields(&mut reader, &mut fields, image_fields)));
    if reader.limit.is_some() && !fields.contains_key("request_id") {
        fields.extend(only_id(bytes).map(|id| ("request_id".to_owned(), id)));
    }
    (fields, reader.finish(bytes, outcome))
}

/// Finds an id that follows a field past a limit, without keeping that field.
fn only_id(bytes: &[u8]) -> Option<Value> {
    #[derive(serde::Deserialize)]
    struct OnlyId<'a> {
        #[serde(borrow)]
        request_id: &'a RawValue,
    }
    let id = serde_json::from_slice::<OnlyId>(bytes).ok()?.request_id.get();
    (id.len() <= MAX_TEXT_BYTES).then(|| serde_json::from_str(id).ok())?
}

pub(super) fn read_questions(bytes: &[u8]) -> Result<Value, Error> {
    let mut reader = Reader { path: vec!["questions".into()], ..Reader::default() };
    let outcome = whole(bytes, |json| Node { reader: &mut reader, depth: 1 }.deserialize(json));
    reader.finish(bytes, outcome)
}

fn whole<'a, T>(
    bytes: &'a [u8],
    read: impl FnOnce(
        &mut serde_json::Deserializer<serde_json::de::StrRead<'a>>,
    ) -> serde_json::Result<T>,
) -> serde_json::Result<T> {
    let text = std::str::from_utf8(bytes).map_err(de::Error::custom)?;
    let mut json = serde_json::Deserializer::from_str(text);
    let value = read(&mut json)?;
    json.end().map(|()| value)
}

#[derive(Default)]
struct Reader {
    path: Vec<String>,
    /// A lower bound on the current field's text, which keeps a line of tiny values from
    /// swelling in memory. Validation applies the exact limit.
    budget: TextBudget,
    /// Inline images have limits of their own.
    is_in_images: bool,
    /// The first repeated key. Reading goes on past it, to find the request's id.
    repeated: Option<Error>,
    limit: Option<Error>,
}

impl Reader {
    fn field(&self) -> &str {
        self.path.first().map_or("request", String::as_str)
    }

    /// Ends the parse if the check found a limit passed.
    fn stop_at<E: de::Error>(&mut self, check: Result<(), Error>) -> Result<(), E> {
        check.map_err(|limit| {
            self.limit = Some(limit.in_field(&[self.field()]));
            E::custom("limit")
        })
    }

    fn spend_entry<E: de::Error>(&mut self, key: &str) -> Result<(), E> {
        let spent = self.budget.spend_entry(key);
        self.stop_at(spent)
    }

    fn note_repeat(&mut self) {
        let path = self.path.iter().map(String::as_str).collect::<Vec<_>>();
        self.repeated.get_or_insert_with(|| invalid(&path, "duplicate key; write each key once"));
    }

    fn finish<T>(self, bytes: &[u8], outcome: serde_json::Result<T>) -> Result<T, Error> {
        let error = match outcome {
            Ok(value) => return self.repeated.map_or(Ok(value), Err),
            Err(error) => error,
        };
        let not_json = |message| Error::new(ErrorCode::InvalidJson, message);
        Err(if let Some(limit) = self.limit {
            limit
        } else if let Err(cause) = std::str::from_utf8(bytes) {
            let byte = cause.valid_up_to() + 1;
            not_json(format!("invalid UTF-8 at byte {byte}; save the file as UTF-8"))
        } else if serde_json::from_slice::<IgnoredAny>(bytes).is_ok() && error.is_data() {
            let message = "request: expected an object with `state` and `questions`";
            Error::new(ErrorCode::InvalidRequest, message)
        } else if error.is_data() {
            not_json("not valid JSON; a request is one JSON object".to_owned())
        } else {
            // The caller names the input line, and a second "line 1" would mislead.
            let cause = error.to_string().replace(" at line 1 column", " at column");
            not_json(format!("not valid JSON: {cause}; a request is one JSON object"))
        })
    }
}

struct Fields<'a>(&'a mut Reader, &'a mut Map<String, Value>, &'a [&'a str]);

impl<'de> Visitor<'de> for Fields<'_> {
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
            (reader.path, reader.budget) = (vec![key.clone()], TextBudget::default());
            let value = map.next_value_seed(Node { reader, depth: 1 })?;
            if fields.insert(key, value).is_some() {
                reader.note_repeat();
            }
        }
        Ok(())
    }
}

struct Node<'a> {
    reader: &'a mut Reader,
    /// How many arrays and objects enclose this value.
    depth: usize,
}

impl Node<'_> {
    fn child(&mut self) -> Node<'_> {
        Node { reader: self.reader, depth: self.depth + 1 }
    }
}

impl<'de> DeserializeSeed<'de> for Node<'_> {
    type Value = Value;

    fn deserialize<D: Deserializer<'de>>(self, deserializer: D) -> Result<Value, D::Error> {
        deserializer.deserialize_any(self)
    }
}

macro_rules! visit_scalars {
    ($($method:ident: $type:ty),*) => {$(
        fn $method<E: de::Error>(self, value: $type) -> Result<Value, E> {
            Ok(value.into())
        }
    )*};
}

impl<'de> Visitor<'de> for Node<'_> {
    type Value = Value;

    fn expecting(&self, formatter: &mut fmt::Formatter<'_>) -> fmt::Result {
        formatter.write_str("a JSON value")
    }

    visit_scalars!(visit_bool: bool, visit_i64: i64, visit_u64: u64, visit_f64: f64);

    fn visit_unit<E: de::Error>(self) -> Result<Value, E> {
        Ok(Value::Null)
    }

    fn visit_str<E: de::Error>(self, text: &str) -> Result<Value, E> {
        if !self.reader.is_in_images {
            let spent = self.reader.budget.spend_text(text);
            self.reader.stop_at(spent)?;
        }
        Ok(text.into())
    }

    fn visit_seq<A: SeqAccess<'de>>(mut self, mut seq: A) -> Result<Value, A::Error> {
        self.reader.stop_at(check_depth(self.depth))?;
        let mut items = Vec::new();
        while let Some(item) = seq.next_element_seed(self.child())? {
            self.reader.spend_entry("")?;
            items.push(item);
        }
        Ok(Value::Array(items))
    }

    fn visit_map<A: MapAccess<'de>>(mut self, mut map: A) -> Result<Value, A::Error> {
        self.reader.stop_at(check_depth(self.depth))?;
        let mut entries = Map::new();
        while let Some(key) = map.next_key::<String>()? {
            self.reader.spend_entry(&key)?;
            self.reader.path.push(key.clone());
            let value = map.next_value_seed(self.child())?;
            if entries.insert(key, value).is_some() && self.reader.field() == "questions" {
                self.reader.note_repeat();
            }
            self.reader.path.pop();
        }
        Ok(Value::Object(entries))
    }
}
