//! Parsers for the values of flags.

use std::str::FromStr;

use clap::builder::{PossibleValuesParser, TypedValueParser};
use strum::VariantNames;

/// Parses one of an enum's names, which help and completions then list.
pub fn one_of<T>() -> impl TypedValueParser<Value = T>
where
    T: VariantNames + FromStr<Err = jet_core::Error> + Clone + Send + Sync + 'static,
{
    PossibleValuesParser::new(T::VARIANTS).try_map(|name| name.parse::<T>())
}

pub fn probability(text: &str) -> Result<f64, &'static str> {
    let probability = text.parse().ok().filter(|it| (0.0..=1.0).contains(it));
    probability.ok_or("expected a probability from 0 to 1, such as 0.8")
}
