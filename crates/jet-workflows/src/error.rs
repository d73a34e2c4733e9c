//! Shorthand for the errors that stop a workflow. It is like `anyhow`'s, but settings stay data.

use jet_core::{Error, Phrase};

pub(crate) type Result<T> = std::result::Result<T, Error>;

/// Returns an error unless the condition holds. The rest are the parts of its message: a literal is a
/// format string, and any other part is a text, a `Setting` or a `Phrase`.
macro_rules! ensure {
    ($condition:expr, $($part:expr),+ $(,)?) => {
        if !$condition {
            return Err(jet_core::failure!(InvalidConfig, $($part),+));
        }
    };
}
pub(crate) use ensure;

pub(crate) trait Context<T> {
    /// Puts what was being done before an error's message.
    fn context<P: Into<Phrase>>(self, action: impl FnOnce() -> P) -> Result<T>;
}

impl<T, E: Into<Error>> Context<T> for std::result::Result<T, E> {
    fn context<P: Into<Phrase>>(self, action: impl FnOnce() -> P) -> Result<T> {
        self.map_err(|cause| cause.into().at(action()))
    }
}
