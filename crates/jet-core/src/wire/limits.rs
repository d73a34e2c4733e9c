//! The sizes that a request is held to.

use serde_json::Value;

use crate::{Error, failure};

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
/// The most values that a state, or another part of a request, is built from. A part with more
/// stays JSON text. Spread over lines, it would overflow nearly any context.
pub(super) const MAX_VALUES: usize = 1 << 16;

/// What an array item or object entry counts as, beside its strings: a digit and a comma.
const BYTES_PER_ENTRY: usize = 2;

/// The error for a field past [`MAX_TEXT_BYTES`].
pub fn too_much_text() -> Error {
    let mebibytes = MAX_TEXT_BYTES >> 20;
    failure!(LimitExceeded, "a request holds at most {mebibytes} MiB of text; split it")
        .past_limit(MAX_TEXT_BYTES as u64)
}

/// `depth` counts the arrays and objects around one that is about to open.
pub(super) fn check_depth(depth: usize) -> Result<(), Error> {
    if depth < MAX_NESTING {
        return Ok(());
    }
    let error = failure!(LimitExceeded, "nested more than {MAX_NESTING} levels deep; flatten it");
    Err(error.past_limit(MAX_NESTING as u64))
}

pub(super) fn check_count(
    path: &[&str],
    found: usize,
    most: usize,
    noun: &str,
) -> Result<(), Error> {
    if found <= most {
        return Ok(());
    }
    let error = failure!(LimitExceeded, "{found} {noun}s, but the limit is {most}");
    Err(error.in_field(path).past_limit(most as u64))
}

/// Counts text towards [`MAX_TEXT_BYTES`], as it is parsed or once it is a value.
#[derive(Default)]
pub(super) struct TextBudget {
    spent: usize,
}

impl TextBudget {
    pub fn spend_text(&mut self, text: &str) -> Result<(), Error> {
        self.spent += text.len();
        if self.spent > MAX_TEXT_BYTES { Err(too_much_text()) } else { Ok(()) }
    }

    /// Counts an entry without its value. An array's entries have an empty key.
    pub fn spend_entry(&mut self, key: &str) -> Result<(), Error> {
        self.spent += BYTES_PER_ENTRY;
        self.spend_text(key)
    }

    pub fn spend_value(&mut self, value: &Value, depth: usize) -> Result<(), Error> {
        let mut entry = |key: &str, item: &Value| {
            self.spend_entry(key).and_then(|()| self.spend_value(item, depth + 1))
        };
        match value {
            Value::Array(items) => {
                check_depth(depth)?;
                items.iter().try_for_each(|item| entry("", item))
            }
            Value::Object(entries) => {
                check_depth(depth)?;
                entries.iter().try_for_each(|(key, item)| entry(key, item))
            }
            other => self.spend_text(other.as_str().unwrap_or_default()),
        }
    }
}
