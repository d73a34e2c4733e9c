//! Builds JSON values in bounded memory, and notices repeated keys. serde_json's `Value` does
//! neither.
//!
//! A `Value` takes up to a hundred times the bytes of its text. So a long document is first only
//! measured against the limits. It is then built a *part* at a time, and a part with too many
//! values stays JSON text. A part is a state, a column of a row, or one text in a question.

use std::fmt;

use serde::Deserialize;
use serde::de::{self, DeserializeSeed, Deserializer, MapAccess, SeqAccess, Visitor};
use serde_json::value::RawValue;
use serde_json::{Map, Value};

use super::limits::{
    MAX_CANDIDATES, MAX_QUESTIONS, MAX_VALUES, TextBudget, check_count, check_depth,
};
use crate::{Error, failure};

#[derive(Clone, Copy, Default, PartialEq, Eq)]
pub(super) enum Pass {
    /// Builds everything.
    #[default]
    Build,
    /// Builds nothing but an id.
    Measure,
    /// Builds a request, in which each part may have [`MAX_VALUES`].
    BoundedRequest,
    /// Builds a row whose parts, which lie at this depth, have [`MAX_VALUES`] between them.
    BoundedRow { depth: usize },
}

#[derive(Default)]
pub(super) struct Reader {
    pass: Pass,
    /// The keys that lead to the value being read.
    pub path: Vec<String>,
    /// A lower bound on the current field's text. Validation applies the exact limit.
    pub budget: Option<TextBudget>,
    /// Inline images have limits of their own.
    pub is_in_images: bool,
    /// The paths of repeated keys, the first in each field. Reading goes on, to find the id.
    pub repeated: Vec<Vec<String>>,
    pub limit: Option<Error>,
    /// The entries of the array or object that ended last.
    pub last_length: usize,
    pub has_kept_text: bool,
    values: usize,
    is_in_part: bool,
}

impl Reader {
    pub fn new(pass: Pass) -> Self {
        Self { pass, ..Self::default() }
    }

    /// Reads the value of a request's field.
    pub fn field_value(&mut self) -> ValueSeed<'_> {
        ValueSeed { reader: self, depth: 1 }
    }

    pub fn note_repeat(&mut self) {
        if self.repeated.iter().all(|path| path[0] != self.path[0]) {
            self.repeated.push(self.path.clone());
        }
    }

    fn field(&self) -> &str {
        self.path.first().map_or("request", String::as_str)
    }

    /// Ends the parse if the check found a limit passed.
    fn stop_at<E: de::Error>(&mut self, check: Result<(), Error>) -> Result<(), E> {
        check.map_err(|limit| {
            let is_placed = !limit.field().is_empty();
            self.limit = Some(if is_placed { limit } else { limit.in_field(&[self.field()]) });
            E::custom("limit")
        })
    }

    fn spend_entry<E: de::Error>(&mut self, key: &str) -> Result<(), E> {
        self.values += 1;
        if self.is_in_part && self.values > MAX_VALUES {
            return Err(E::custom("too many values"));
        }
        let spent = self.budget.as_mut().map_or(Ok(()), |budget| budget.spend_entry(key));
        self.stop_at(spent)
    }

    fn end_container<E: de::Error>(&mut self, depth: usize, length: usize) -> Result<(), E> {
        self.last_length = length;
        if self.pass != Pass::Measure || self.field() != "questions" {
            return Ok(());
        }
        let counted = match (&self.path[1..], depth) {
            (_, 1) => check_count(&["questions"], length, MAX_QUESTIONS, "question"),
            ([id, field], 3) if field == "criteria" => {
                check_count(&["questions", id, field], length, MAX_CANDIDATES, "candidate")
            }
            _ => Ok(()),
        };
        self.stop_at(counted)
    }

    /// Whether the value that comes next is one that is built whole or not at all.
    fn is_at_part(&self, depth: usize) -> bool {
        match self.pass {
            Pass::Build | Pass::Measure => false,
            _ if self.is_in_part => false,
            Pass::BoundedRow { depth: part_depth } => depth == part_depth,
            Pass::BoundedRequest if self.field() != "questions" => true,
            Pass::BoundedRequest => {
                depth > 3 || (depth == 3 && self.path.last().is_some_and(|key| key != "criteria"))
            }
        }
    }

    /// The document has been measured, so only the number of values can stop this parse.
    fn read_part<E: de::Error>(&mut self, text: &str, depth: usize) -> Result<Value, E> {
        if self.pass == Pass::BoundedRequest {
            self.values = 0;
        }
        let before = (self.values, self.path.len());
        self.is_in_part = true;
        let mut json = serde_json::Deserializer::from_str(text);
        let built = ValueSeed { reader: self, depth }.deserialize(&mut json);
        self.is_in_part = false;
        built.or_else(|_| {
            self.values = before.0;
            self.path.truncate(before.1);
            if self.is_in_images || self.field() == "request_id" {
                let limit = failure!(LimitExceeded, "more than {MAX_VALUES} values");
                self.stop_at(Err(limit.past_limit(MAX_VALUES as u64)))?;
            }
            self.has_kept_text = true;
            Ok(text.into())
        })
    }
}

pub(super) struct ValueSeed<'a> {
    reader: &'a mut Reader,
    /// How many arrays and objects enclose this value.
    depth: usize,
}

impl ValueSeed<'_> {
    fn child(&mut self) -> ValueSeed<'_> {
        ValueSeed { reader: self.reader, depth: self.depth + 1 }
    }

    fn builds(&self) -> bool {
        self.reader.pass != Pass::Measure
    }
}

impl<'de> DeserializeSeed<'de> for ValueSeed<'_> {
    type Value = Value;

    fn deserialize<D: Deserializer<'de>>(self, deserializer: D) -> Result<Value, D::Error> {
        if self.reader.is_at_part(self.depth) {
            let text = <&RawValue>::deserialize(deserializer)?.get();
            return self.reader.read_part(text, self.depth);
        }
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

impl<'de> Visitor<'de> for ValueSeed<'_> {
    type Value = Value;

    fn expecting(&self, formatter: &mut fmt::Formatter<'_>) -> fmt::Result {
        formatter.write_str("a JSON value")
    }

    visit_scalars!(visit_bool: bool, visit_i64: i64, visit_u64: u64, visit_f64: f64);

    fn visit_unit<E: de::Error>(self) -> Result<Value, E> {
        Ok(Value::Null)
    }

    fn visit_str<E: de::Error>(self, text: &str) -> Result<Value, E> {
        // The server takes these out of a state. Any that are left count when it is validated.
        let is_image_url = text.starts_with("data:")
            && self.reader.path.iter().rev().take(2).any(|key| key == "image_url");
        let is_text = !self.reader.is_in_images && !is_image_url;
        if let Some(budget) = self.reader.budget.as_mut().filter(|_| is_text) {
            let spent = budget.spend_text(text);
            self.reader.stop_at(spent)?;
        }
        let is_kept = self.builds() || self.reader.field() == "request_id";
        Ok(if is_kept { text.into() } else { Value::Null })
    }

    fn visit_seq<A: SeqAccess<'de>>(mut self, mut seq: A) -> Result<Value, A::Error> {
        self.reader.stop_at(check_depth(self.depth))?;
        let (mut items, mut length) = (Vec::new(), 0);
        while let Some(item) = seq.next_element_seed(self.child())? {
            self.reader.spend_entry("")?;
            length += 1;
            items.extend(self.builds().then_some(item));
        }
        self.reader.end_container(self.depth, length)?;
        items.shrink_to_fit();
        Ok(Value::Array(items))
    }

    fn visit_map<A: MapAccess<'de>>(mut self, mut map: A) -> Result<Value, A::Error> {
        self.reader.stop_at(check_depth(self.depth))?;
        let (mut entries, mut length) = (Map::new(), 0);
        while let Some(key) = map.next_key::<String>()? {
            self.reader.spend_entry(&key)?;
            length += 1;
            self.reader.path.push(key);
            let value = map.next_value_seed(self.child())?;
            if self.builds() && self.reader.path.last().is_some_and(|k| entries.contains_key(k)) {
                self.reader.note_repeat();
            }
            let key = self.reader.path.pop().unwrap_or_default();
            if self.builds() {
                entries.insert(key, value);
            }
        }
        self.reader.end_container(self.depth, length)?;
        Ok(Value::Object(entries))
    }
}
