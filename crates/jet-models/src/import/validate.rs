//! Parses and checks what a checkpoint's files say, naming the file at fault.

use serde::Deserialize;
use serde_json::Value;

use crate::error::{ModelError, Result};

pub(super) fn from_config<'a, T: Deserialize<'a>>(section: &'a Value) -> Result<T> {
    T::deserialize(section).map_err(|error| invalid("config.json", error))
}

pub(super) fn invalid(file: &str, problem: impl std::fmt::Display) -> ModelError {
    ModelError::Corrupt(format!("the model's {file} is invalid: {problem}"))
}

/// Takes each setting with its limit. The limits keep products of two or three from overflowing.
pub(super) fn check_sizes(sizes: &[(&str, u32, u32)]) -> Result<()> {
    sizes.iter().try_for_each(|(name, size, limit)| {
        require((1..=*limit).contains(size), &format!("{name} is {size}, outside 1 to {limit}"))
    })
}

pub(super) fn require(holds: bool, rule: &str) -> Result<()> {
    if holds { Ok(()) } else { Err(invalid("config.json", rule)) }
}

pub(super) fn is_positive(value: f32) -> bool {
    value.is_finite() && value > 0.0
}
