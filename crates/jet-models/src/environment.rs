//! Environment variables, read as the programs that own them do.

use std::env;
use std::path::{Path, PathBuf};

/// `None` if it is unset or blank.
pub(crate) fn text(name: &str) -> Option<String> {
    env::var(name).ok().filter(|value| !value.trim().is_empty())
}

/// Whether it has one of the values that Hugging Face's libraries take for true.
pub(crate) fn is_on(name: &str) -> bool {
    text(name).is_some_and(|value| ["1", "ON", "YES", "TRUE"].contains(&&*value.to_uppercase()))
}

/// An absolute path. A leading `~` is expanded, since a `.env` file or a unit file leaves it as is.
pub(crate) fn path(name: &str) -> Option<PathBuf> {
    let path = PathBuf::from(env::var_os(name).filter(|value| !value.is_empty())?);
    match path.strip_prefix("~") {
        Ok(inside) => in_home(inside),
        Err(_) => std::path::absolute(path).ok(),
    }
}

pub(crate) fn in_home(inside: impl AsRef<Path>) -> Option<PathBuf> {
    Some(dirs::home_dir()?.join(inside))
}

/// Hugging Face's libraries use `~/.cache` on every platform.
pub(crate) fn in_hugging_face_home(name: &str) -> Option<PathBuf> {
    let usual = || Some(path("XDG_CACHE_HOME").or_else(|| in_home(".cache"))?.join("huggingface"));
    Some(path("HF_HOME").or_else(usual)?.join(name))
}
