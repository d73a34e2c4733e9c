//! The columns of the rows that a profile was fitted on.

use serde::{Deserialize, Serialize};
use serde_json::Value;

/// What the model saw of each row.
#[derive(Debug, Clone, PartialEq, Eq, Serialize, Deserialize)]
#[serde(untagged)]
pub enum StateColumns {
    /// This column's value was the whole state.
    Value(String),
    /// The same, where that value was an object itself.
    Nested { field: String },
    /// The state was an object with these keys, so the model read their names too.
    Object(Vec<String>),
}

impl StateColumns {
    pub fn names(&self) -> &[String] {
        match self {
            Self::Value(name) | Self::Nested { field: name } => std::slice::from_ref(name),
            Self::Object(names) => names,
        }
    }

    /// Whether a state has their form. A text can stand for one column, whatever its name.
    pub(super) fn fit(&self, state: &Value) -> bool {
        match (self, state) {
            (Self::Value(_), _) => state.as_object().is_none_or(|fields| fields.len() <= 1),
            (Self::Nested { .. }, _) => true,
            (Self::Object(names), Value::Object(fields)) => {
                fields.keys().all(|key| names.contains(key))
            }
            (Self::Object(names), Value::Null) => names.is_empty(),
            (Self::Object(names), _) => names.len() == 1,
        }
    }
}
