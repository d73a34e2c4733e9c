//! Parses and checks what a checkpoint's files say, naming the file at fault.

use serde::Deserialize;
use serde::de::DeserializeOwned;
use serde_json::Value;

use crate::error::{ModelError, Result};

pub(super) fn parse<T: DeserializeOwned>(file: &str, bytes: &[u8]) -> Result<T> {
    serde_json::from_slice(bytes).map_err(|error| invalid(file, error))
}

pub(super) fn from_config<'a, T: Deserialize<'a>>(section: &'a Value) -> Result<T> {
    T::deserialize(section).map_err(|error| invalid("config.json", error))
}

pub(super) fn invalid(file: &str, problem: impl std::fmt::Display) -> ModelError {
    ModelError::Corrupt(format!("the model's {file} is invalid: {problem}"))
}

/// Takes each setting with its limit. The limits keep products of two or three from overflowing.
pub(super) fn check_sizes(sizes: &[(&str, u32, u32)]) -> Result<()> {
    match sizes.iter().find(|(_, size, limit)| !(1..=*limit).contains(size)) {
        Some((name, size, limit)) => {
            Err(invalid("config.json", format!("{name} is {size}, outside 1 to {limit}")))
        }
        None => Ok(()),
    }
}

pub(super) fn require(holds: bool, rule: &str) -> Result<()> {
    if holds { Ok(()) } else { Err(invalid("config.json", rule)) }
}

pub(super) fn is_positive(value: f32) -> bool {
    value.is_finite() && value > 0.0
}
