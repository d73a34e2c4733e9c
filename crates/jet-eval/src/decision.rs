//! One question of one row, with its answer and label.

use jet_core::Question;
use serde_json::Value;

#[derive(Debug, Clone)]
pub(crate) struct Decision {
    pub line: u64,
    pub request_id: Option<Value>,
    /// The start of the state: enough to recognise the row.
    pub state: String,
    pub id: String,
    pub question: Question,
    pub keys: Vec<String>,
    /// A position in `keys`.
    pub label: Option<usize>,
    pub weights: Vec<f64>,
    /// Present when the answer was explained.
    pub raw: Option<RawScores>,
}

/// The scores before any profile.
#[derive(Debug, Clone)]
pub(crate) struct RawScores {
    pub scores: Vec<f64>,
    pub tokens_per_candidate: f64,
}

impl Decision {
    /// A key with its description, for a reader.
    pub fn describe(&self, position: usize) -> String {
        let key = &self.keys[position];
        let description = match &self.question {
            Question::Choice { options, .. } => &options[position],
            Question::Score { levels, .. } => &levels[position],
            _ => &Value::Null,
        };
        match description {
            Value::Null => excerpt(key, 80),
            _ => excerpt(&format!("{key}: {}", text_of(description)), 80),
        }
    }
}

pub(crate) fn text_of(value: &Value) -> String {
    value.as_str().map_or_else(|| value.to_string(), str::to_owned)
}

/// Users' text as one short line. Control characters go, because a terminal would obey them.
pub(crate) fn excerpt(text: &str, limit: usize) -> String {
    let mut characters = text.chars().map(|c| if c.is_control() { ' ' } else { c });
    let mut excerpt: String = characters.by_ref().take(limit).collect();
    excerpt.extend(characters.next().map(|_| '…'));
    excerpt
}
