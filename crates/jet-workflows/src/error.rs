//! Shorthand for the errors that stop a workflow. It is like `anyhow`'s, but settings stay data.

pub(crate) use jet_core::ensure;
use jet_core::{Error, Phrase};

pub(crate) type Result<T> = std::result::Result<T, Error>;

pub(crate) trait Context<T> {
    /// Puts what was being done before an error's message.
    fn context<P: Into<Phrase>>(self, action: impl FnOnce() -> P) -> Result<T>;
}

impl<T, E: Into<Error>> Context<T> for std::result::Result<T, E> {
    fn context<P: Into<Phrase>>(self, action: impl FnOnce() -> P) -> Result<T> {
        self.map_err(|cause| cause.into().at(action()))
    }
}
