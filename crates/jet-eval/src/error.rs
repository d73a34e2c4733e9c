//! The error for input that cannot be measured or fitted.

use jet_core::{Error, ErrorCode};

pub(crate) fn invalid(message: impl Into<String>) -> Error {
    Error::new(ErrorCode::InvalidRequest, message)
}
