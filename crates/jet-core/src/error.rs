//! The one error type that reaches users.

use std::io;

use serde::{Deserialize, Serialize};
use serde_json::Value;

use crate::{Mention, Phrase, Spelling};

/// The kind of a failure. Its snake-case name is the `code` of an error line.
#[derive(Debug, Clone, Copy, PartialEq, Eq, Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
#[non_exhaustive]
pub enum ErrorCode {
    /// The input is not JSON.
    InvalidJson,
    /// The input is JSON, but not a request.
    InvalidRequest,
    /// An image is missing, damaged or not what it claims to be.
    InvalidImage,
    /// The request is larger than one of Jet's limits.
    LimitExceeded,
    /// A prompt does not fit the model's context.
    ContextOverflow,
    /// This model or build cannot do what was asked.
    Unsupported,
    /// The model failed while scoring.
    InferenceFailed,
    /// A setting, template, profile or file cannot be used. No single request gives this.
    InvalidConfig,
    /// The model could not be found, fetched or opened, or its server cannot be used.
    ModelUnavailable,
    /// The program that was reading a workflow's output has closed it.
    OutputClosed,
    /// A workflow was cancelled.
    Cancelled,
}

/// A failure: its kind, the field, limit and setting that it concerns, and a message.
///
/// It serialises to its code and message, and two errors are equal if those are.
#[derive(derive_more::Debug, derive_more::Display, Clone, Serialize, Deserialize)]
#[display("{}", _0.message)]
// `main` prints this when it returns an error, so it is kept short.
#[debug("Error {{ code: {:?}, message: {:?} }}", _0.code, _0.message)]
#[serde(from = "Written", into = "Written")]
pub struct Error(Box<Details>);

#[derive(Clone)]
struct Details {
    code: ErrorCode,
    field: Vec<Value>,
    limit: Option<u64>,
    phrase: Phrase,
    /// The phrase, spelled out.
    message: String,
}

#[derive(Serialize, Deserialize)]
struct Written {
    code: ErrorCode,
    message: String,
}

/// An [`Error`] with the named code, whose other arguments are those of [`phrase!`](crate::phrase).
#[macro_export]
macro_rules! failure {
    ($code:ident, $($part:expr),+ $(,)?) => {
        $crate::Error::of_phrase($crate::ErrorCode::$code, $crate::phrase!($($part),+))
    };
}

/// Returns an `InvalidConfig` error unless the condition holds. The rest are the parts of its message:
/// a literal is a format string, and any other part is a text, a `Setting` or a `Phrase`.
#[macro_export]
macro_rules! ensure {
    ($condition:expr, $($part:expr),+ $(,)?) => {
        if !$condition {
            return Err($crate::failure!(InvalidConfig, $($part),+));
        }
    };
}

impl Error {
    /// An error of the given kind.
    pub fn new(code: ErrorCode, message: impl Into<String>) -> Self {
        Self::of_phrase(code, message.into().into())
    }

    /// The kind of failure.
    pub fn code(&self) -> ErrorCode {
        self.0.code
    }

    /// The text for a person. Its wording may change between releases.
    pub fn message(&self) -> &str {
        &self.0.message
    }

    /// The path of keys and indexes to the faulty part of a request's JSON form, such as
    /// `["questions", "team", "criteria"]` or `["images", 0]`. Empty if no one part is at fault.
    pub fn field(&self) -> &[Value] {
        &self.0.field
    }

    /// The most that is accepted, where a limit was passed. It counts what the message names.
    pub fn limit(&self) -> Option<u64> {
        self.0.limit
    }

    /// The field of `EngineConfig` that is wrong, or that would let the request through.
    pub fn setting(&self) -> Option<&'static str> {
        self.0.phrase.first_setting().map(|setting| setting.field())
    }
}

/// How Jet's own crates build errors.
#[doc(hidden)]
impl Error {
    pub fn of_phrase(code: ErrorCode, phrase: Phrase) -> Self {
        let message = phrase.spelled(Mention::as_field);
        Self(Box::new(Details { code, field: Vec::new(), limit: None, phrase, message }))
    }

    /// For a name that none of an enum's variants has.
    pub fn not_one_of<T: strum::VariantNames>(name: &str) -> Self {
        let message = format!("{name:?} is not one of {}", T::VARIANTS.join(", "));
        Self::new(ErrorCode::InvalidConfig, message)
    }

    /// Puts the place of the failure, such as `line 3`, before the message.
    #[must_use]
    pub fn at(mut self, place: impl Into<Phrase>) -> Self {
        self.0.phrase = place.into().then(": ").then(self.0.phrase);
        self.spelled(Mention::as_field)
    }

    /// Blames the field that these keys lead to.
    #[must_use]
    pub fn in_field(mut self, keys: &[&str]) -> Self {
        self.0.field = keys.iter().map(|&key| key.into()).collect();
        self.at(keys.iter().fold(String::new(), |path, key| append_key(path, key)))
    }

    /// Blames an item of a top-level array.
    #[must_use]
    pub fn in_item(mut self, array: &str, index: usize) -> Self {
        self.0.field = vec![array.into(), index.into()];
        self.at(format!("{array}[{index}]"))
    }

    #[must_use]
    pub fn past_limit(mut self, most: u64) -> Self {
        self.0.limit = Some(most);
        self
    }

    /// The same error, with the settings in its message named as a front end names them.
    #[must_use]
    pub fn spelled(mut self, spelling: Spelling) -> Self {
        self.0.message = self.0.phrase.spelled(spelling);
        self
    }
}

/// Odd keys are quoted, and long ones shortened, so that a message stays one short line.
fn append_key(path: String, key: &str) -> String {
    let plain = |c: char| c.is_alphanumeric() || c == '_' || c == '-';
    if key.is_empty() || key.len() > 60 || !key.chars().all(plain) {
        format!("{path}[{}]", quoted(key))
    } else if path.is_empty() {
        key.to_owned()
    } else {
        format!("{path}.{key}")
    }
}

/// The start of a user's text, for a message.
pub(crate) fn quoted(text: &str) -> String {
    let end = text.floor_char_boundary(60);
    format!("{:?}{}", &text[..end], if end < text.len() { "…" } else { "" })
}

impl From<Error> for Phrase {
    fn from(error: Error) -> Self {
        error.0.phrase
    }
}

impl From<io::Error> for Error {
    fn from(cause: io::Error) -> Self {
        let is_closed = cause.kind() == io::ErrorKind::BrokenPipe;
        let code = if is_closed { ErrorCode::OutputClosed } else { ErrorCode::InvalidConfig };
        let mut error = cause.downcast().unwrap_or_else(|other| Self::new(code, other.to_string()));
        error.0.code = code;
        error
    }
}

impl From<Written> for Error {
    fn from(Written { code, message }: Written) -> Self {
        Self::new(code, message)
    }
}

impl From<Error> for Written {
    fn from(error: Error) -> Self {
        Self { code: error.0.code, message: error.0.message }
    }
}

impl PartialEq for Error {
    fn eq(&self, other: &Self) -> bool {
        (self.code(), self.message()) == (other.code(), other.message())
    }
}

impl Eq for Error {}

impl std::error::Error for Error {}
