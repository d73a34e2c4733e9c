//! What can go wrong with a row, or with a whole file.

use std::fmt::Display;
use std::io;

use jet_core::{Error, ErrorCode, Phrase, Setting, failure, phrase};

pub(crate) fn too_long(max_bytes: usize) -> Error {
    let mebibytes = max_bytes as f64 / f64::from(1 << 20);
    failure!(LimitExceeded, "longer than the limit of {mebibytes} MiB a line")
        .past_limit(max_bytes as u64)
}

/// The bytes as text, and a row's error if some of them had to be replaced.
pub(crate) fn checked_text(bytes: Vec<u8>, code: ErrorCode) -> (String, Option<Error>) {
    let damaged = match String::from_utf8(bytes) {
        Ok(text) => return (text, None),
        Err(damaged) => String::from_utf8_lossy(damaged.as_bytes()).into_owned(),
    };
    let message = "invalid UTF-8; save the file as UTF-8, or name its encoding with ";
    (damaged, Some(Error::of_phrase(code, phrase!(message, Setting::InputEncoding))))
}

/// A file that cannot be used at all, where other faults fail one row. The `io::Error` holds an
/// [`Error`].
pub(crate) fn unusable(why: impl Into<Phrase>) -> io::Error {
    let error = Error::of_phrase(ErrorCode::InvalidConfig, why.into());
    io::Error::new(io::ErrorKind::InvalidData, error)
}

/// For the error of a library that reads the format `what`.
pub(crate) fn damaged<E: Display>(what: &str) -> impl Fn(E) -> io::Error {
    move |cause| unusable(format!("it is a damaged or cut-off {what} ({:.200})", cause.to_string()))
}

/// A file's fault, where the file is only one row.
pub(crate) fn row_error(cause: io::Error) -> Error {
    match cause.downcast::<Error>() {
        Ok(error) if error.code() == ErrorCode::LimitExceeded => error,
        Ok(error) => Error::of_phrase(ErrorCode::InvalidRequest, error.into()),
        Err(other) => Error::new(ErrorCode::InvalidRequest, other.to_string()),
    }
}

/// Returns an [`unusable`] error. The arguments are those of `phrase!`.
macro_rules! refuse {
    ($($part:tt)+) => { return Err($crate::faults::unusable(jet_core::phrase!($($part)+))) };
}
pub(crate) use refuse;

/// The words of an `io::Error`, with any settings in them still data.
pub(crate) fn phrase_of(cause: io::Error) -> Phrase {
    cause.downcast::<Error>().map_or_else(|other| other.to_string().into(), Phrase::from)
}

pub(crate) trait During<T> {
    /// Says what was being done, and keeps the error's kind.
    fn during<P: Into<Phrase>>(self, action: impl FnOnce() -> P) -> io::Result<T>;
}

impl<T> During<T> for io::Result<T> {
    fn during<P: Into<Phrase>>(self, action: impl FnOnce() -> P) -> io::Result<T> {
        self.map_err(|cause| {
            let kind = cause.kind();
            let error = Error::of_phrase(ErrorCode::InvalidConfig, phrase_of(cause));
            io::Error::new(kind, error.at(action()))
        })
    }
}
