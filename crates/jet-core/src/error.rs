//! The one error type that reaches users.

use serde::{Deserialize, Serialize};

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
    /// A setting, template or profile is wrong. Only loading an engine gives this.
    InvalidConfig,
    /// The model could not be found, fetched or opened. Only loading an engine gives this.
    ModelUnavailable,
}

/// A failure, with a message that names the cause and what would be accepted.
#[derive(Debug, Clone, PartialEq, Eq, Serialize, Deserialize, thiserror::Error)]
#[error("{message}")]
pub struct Error {
    code: ErrorCode,
    message: String,
}

impl Error {
    /// An error of the given kind.
    pub fn new(code: ErrorCode, message: impl Into<String>) -> Self {
        Self { code, message: message.into() }
    }

    /// The kind of failure.
    pub fn code(&self) -> ErrorCode {
        self.code
    }

    /// The text for a person. Its wording may change between releases.
    pub fn message(&self) -> &str {
        &self.message
    }

    /// Puts the place of the failure, such as `line 3`, before the message.
    #[doc(hidden)]
    #[must_use]
    pub fn at(self, place: impl std::fmt::Display) -> Self {
        Self { code: self.code, message: format!("{place}: {}", self.message) }
    }
}
