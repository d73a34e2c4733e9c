//! Puts the libraries' errors into a command's words, in which settings are flags.

use std::io;

use jet_core::{Error, ErrorCode, Mention};

/// What stopped a command, with a code and in the command's words.
pub fn describe(error: anyhow::Error) -> Error {
    let ours = error.downcast().or_else(|other| other.downcast::<io::Error>().map(Error::from));
    let with_causes = |other| Error::new(ErrorCode::InvalidConfig, format!("{other:#}"));
    ours.unwrap_or_else(with_causes).spelled(Mention::as_flag)
}
