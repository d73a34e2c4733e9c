//! Users' text in reports and errors.

use jet_core::{Error, ErrorCode};
use serde_json::Value;

pub(crate) fn invalid(message: impl Into<String>) -> Error {
    Error::new(ErrorCode::InvalidRequest, message)
}

pub(crate) fn text_of(value: &Value) -> String {
    value.as_str().map_or_else(|| value.to_string(), str::to_owned)
}

/// The text as one short line. Control characters go, because a terminal would obey them.
pub(crate) fn excerpt(text: &str, limit: usize) -> String {
    let mut characters = text.chars().map(|c| if c.is_control() { ' ' } else { c });
    let mut excerpt: String = characters.by_ref().take(limit).collect();
    excerpt.extend(characters.next().map(|_| '…'));
    excerpt
}

/// The same for a value. Null gives no text.
pub(crate) fn excerpt_of(value: &Value, limit: usize) -> String {
    if value.is_null() { String::new() } else { excerpt(&text_of(value), limit) }
}
