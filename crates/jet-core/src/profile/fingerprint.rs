//! How a profile recognises a question. Saved profiles hold these hashes: never change them.

use serde_json::{Value, json};

use crate::Question;
use crate::hash::sha256_hex;

/// What a profile's entry applies to.
#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub enum Scope {
    /// One question: its type, instructions and criteria.
    Question,
    /// Every question with one type and criteria, whatever its instructions.
    Pool,
}

impl Scope {
    /// In the order in which entries are sought.
    pub const ALL: [Self; 2] = [Self::Question, Self::Pool];

    /// Equal for questions that share an entry. The order of options or tags plays no part.
    pub fn fingerprint(self, question: &Question) -> String {
        let criteria = criteria(question);
        let content = match self {
            Self::Question => json!([question.kind(), criteria, question.instructions()]),
            Self::Pool => json!([question.kind(), criteria]),
        };
        sha256_hex(content.to_string())
    }
}

fn criteria(question: &Question) -> Value {
    match question {
        Question::Noul { when_true, when_false, .. } => json!([when_true, when_false]),
        Question::Choice { options, .. } | Question::Tags { options, .. } => {
            let mut options: Vec<_> = options.iter().collect();
            options.sort_unstable_by_key(|(key, _)| *key);
            json!(options)
        }
        Question::Score { levels, .. } => json!(levels),
    }
}
