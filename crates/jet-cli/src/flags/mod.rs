//! Groups of flags that several commands share.

mod engine;
mod images;
mod input;

use std::path::Path;
use std::str::FromStr;

use clap::builder::{PossibleValuesParser, TypedValueParser};
pub use engine::EngineFlags;
pub use images::ImageFlags;
pub use input::InputFlags;

/// Parses one of an enum's `NAMES`, which help and completions then list.
pub fn one_of<T>(names: &'static [&'static str]) -> impl TypedValueParser<Value = T>
where
    T: FromStr<Err = jet_core::Error> + Clone + Send + Sync + 'static,
{
    PossibleValuesParser::new(names).try_map(|name| name.parse::<T>())
}

/// `-` stands for standard input or output.
pub fn unless_dash(path: &Path) -> Option<&Path> {
    (path != Path::new("-")).then_some(path)
}
