//! A state and the typed questions asked about it.

use indexmap::IndexMap;
use serde::{Deserialize, Serialize};
use serde_json::Value;

/// A state and the questions to answer about it.
#[derive(Debug, Clone, PartialEq)]
#[non_exhaustive]
pub struct Request {
    /// What is judged: text or any JSON value.
    pub state: Value,
    /// The questions by id. Ids never reach the model.
    pub questions: IndexMap<String, Question>,
    /// A string or number that is echoed in the response.
    pub request_id: Option<Value>,
}

impl Request {
    /// A request about `state`, with no questions yet.
    pub fn new(state: impl Into<Value>) -> Self {
        Self { state: state.into(), questions: IndexMap::new(), request_id: None }
    }

    /// The same questions and id, about another state.
    #[doc(hidden)]
    pub fn about(&self, state: impl Into<Value>) -> Self {
        Self {
            state: state.into(),
            questions: self.questions.clone(),
            request_id: self.request_id.clone(),
        }
    }

    /// Adds a question, replacing any with the same id.
    #[must_use]
    pub fn question(mut self, id: impl Into<String>, question: Question) -> Self {
        self.questions.insert(id.into(), question);
        self
    }

    /// Sets the id that the response echoes.
    #[must_use]
    pub fn request_id(mut self, id: impl Into<Value>) -> Self {
        self.request_id = Some(id.into());
        self
    }
}

/// One typed question. `Value::Null` stands for a text that was left out.
#[derive(Debug, Clone, PartialEq)]
#[non_exhaustive]
pub enum Question {
    /// Yes or no.
    #[non_exhaustive]
    Noul {
        /// What is asked.
        instructions: Value,
        /// What counts as yes.
        when_true: Value,
        /// What counts as no.
        when_false: Value,
    },
    /// One of a set.
    #[non_exhaustive]
    Choice {
        /// What is asked.
        instructions: Value,
        /// Each option's description by its key; null means that the key describes it.
        options: IndexMap<String, Value>,
    },
    /// A level on a scale.
    #[non_exhaustive]
    Score {
        /// What is asked.
        instructions: Value,
        /// The levels, lowest first.
        levels: Vec<Value>,
    },
    /// Any number of a set.
    #[non_exhaustive]
    Tags {
        /// What is asked.
        instructions: Value,
        /// Each tag's description by its key; null means that the key describes it.
        options: IndexMap<String, Value>,
    },
}

/// The type of a question.
#[derive(Debug, Clone, Copy, PartialEq, Eq, PartialOrd, Ord, Hash, Serialize, Deserialize)]
#[serde(rename_all = "lowercase")]
#[derive(strum::Display)]
#[strum(serialize_all = "lowercase")]
#[non_exhaustive]
pub enum QuestionKind {
    /// Yes or no.
    Noul,
    /// One of a set.
    Choice,
    /// A level on a scale.
    Score,
    /// Any number of a set.
    Tags,
}

impl QuestionKind {
    /// Whether its answer is a yes or a no, or one of those for each key.
    #[doc(hidden)]
    pub fn is_yes_or_no(self) -> bool {
        matches!(self, Self::Noul | Self::Tags)
    }
}

impl Question {
    /// A yes or no question.
    pub fn noul(instructions: impl Into<Value>) -> Self {
        Self::noul_with_criteria(instructions, Value::Null, Value::Null)
    }

    /// A yes or no question that says what counts as each answer.
    pub fn noul_with_criteria(
        instructions: impl Into<Value>,
        when_true: impl Into<Value>,
        when_false: impl Into<Value>,
    ) -> Self {
        Self::Noul {
            instructions: instructions.into(),
            when_true: when_true.into(),
            when_false: when_false.into(),
        }
    }

    /// A choice among `(key, description)` pairs. A repeated key keeps its last description.
    pub fn choice(
        instructions: impl Into<Value>,
        options: impl IntoIterator<Item = (impl Into<String>, impl Into<Value>)>,
    ) -> Self {
        Self::Choice { instructions: instructions.into(), options: by_key(options) }
    }

    /// Tags as `(key, description)` pairs, of which any number may apply.
    pub fn tags(
        instructions: impl Into<Value>,
        tags: impl IntoIterator<Item = (impl Into<String>, impl Into<Value>)>,
    ) -> Self {
        Self::Tags { instructions: instructions.into(), options: by_key(tags) }
    }

    /// A scale of one or more levels, lowest first.
    pub fn score(
        instructions: impl Into<Value>,
        levels: impl IntoIterator<Item = impl Into<Value>>,
    ) -> Self {
        let levels = levels.into_iter().map(Into::into).collect();
        Self::Score { instructions: instructions.into(), levels }
    }

    /// The question's type.
    pub fn kind(&self) -> QuestionKind {
        match self {
            Self::Noul { .. } => QuestionKind::Noul,
            Self::Choice { .. } => QuestionKind::Choice,
            Self::Score { .. } => QuestionKind::Score,
            Self::Tags { .. } => QuestionKind::Tags,
        }
    }

    /// What is asked; null where the criteria alone say so.
    pub fn instructions(&self) -> &Value {
        let (Self::Noul { instructions, .. }
        | Self::Choice { instructions, .. }
        | Self::Score { instructions, .. }
        | Self::Tags { instructions, .. }) = self;
        instructions
    }

    /// The candidates' keys in order: `true` and `false`, the options' or tags' keys, or level
    /// indexes.
    pub fn keys(&self) -> Vec<String> {
        match self {
            Self::Noul { .. } => vec!["true".into(), "false".into()],
            Self::Choice { options, .. } | Self::Tags { options, .. } => {
                options.keys().cloned().collect()
            }
            Self::Score { levels, .. } => (0..levels.len()).map(|i| i.to_string()).collect(),
        }
    }

    /// The descriptions by key of a choice or of tags, whose order means nothing.
    #[doc(hidden)]
    pub fn options(&self) -> Option<&IndexMap<String, Value>> {
        match self {
            Self::Choice { options, .. } | Self::Tags { options, .. } => Some(options),
            Self::Noul { .. } | Self::Score { .. } => None,
        }
    }
}

fn by_key(
    pairs: impl IntoIterator<Item = (impl Into<String>, impl Into<Value>)>,
) -> IndexMap<String, Value> {
    pairs.into_iter().map(|(key, text)| (key.into(), text.into())).collect()
}
