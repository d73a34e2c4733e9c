//! The errors for a field that breaks the contract.

use serde_json::Value;

use crate::error::quoted;
use crate::{Error, ErrorCode};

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
