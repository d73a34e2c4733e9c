//! The errors for text that is not JSON, and for a field that breaks the contract.

use serde_json::Value;

use crate::error::quoted;
use crate::{Error, ErrorCode, Phrase, failure};

pub(super) fn invalid(field: &[&str], problem: impl Into<String>) -> Error {
    Error::new(ErrorCode::InvalidRequest, problem).in_field(field)
}

pub(super) fn mismatch(field: &[&str], wanted: &str, found: &Value) -> Error {
    let found = match found {
        Value::Null => "null".to_owned(),
        Value::Bool(_) | Value::Number(_) => found.to_string(),
        Value::String(text) => quoted(text),
        Value::Array(_) => "an array".to_owned(),
        Value::Object(_) => "an object".to_owned(),
    };
    invalid(field, format!("expected {wanted}, found {found}"))
}

/// `hint` says what was expected, for when the cause shows nothing more particular.
pub(super) fn not_json(bytes: &[u8], error: &serde_json::Error, hint: Phrase) -> Error {
    let text = match str::from_utf8(bytes) {
        Ok(text) => text,
        Err(cause) => {
            let byte = cause.valid_up_to() + 1;
            return failure!(InvalidJson, "invalid UTF-8 at byte {byte}; save the file as UTF-8");
        }
    };
    let line = text.lines().nth(error.line().saturating_sub(1)).unwrap_or_default();
    let rest = line.get(error.column().saturating_sub(1)..).unwrap_or_default();
    // Python's `json` module writes these for a data frame's gaps.
    let hint = match ["NaN", "Infinity"].into_iter().find(|word| rest.starts_with(word)) {
        Some(word) => format!("JSON has no {word}, so write null in its place").into(),
        None => hint,
    };
    // The caller names the input line, and a second "line 1" would mislead.
    let cause = error.to_string().replace(" at line 1 column", " at column");
    failure!(InvalidJson, "not valid JSON: {cause}; ", hint)
}
