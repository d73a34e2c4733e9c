//! A checkpoint's configuration and tokenizer files.

use std::collections::BTreeMap;

use serde::de::DeserializeOwned;

use super::validate::invalid;
use crate::error::{ModelError, Result};

/// The contents of the small files beside the weights, by their names.
pub type Documents<'a> = BTreeMap<&'a str, Vec<u8>>;

pub const CONFIG: &str = "config.json";
pub const TOKENIZER: &str = "tokenizer.json";
pub const TOKENIZER_CONFIG: &str = "tokenizer_config.json";
pub const CHAT_TEMPLATE: &str = "chat_template.jinja";
pub const PREPROCESSOR_CONFIG: &str = "preprocessor_config.json";
pub const PROCESSOR_CONFIG: &str = "processor_config.json";
pub(crate) const ALL: [&str; 6] =
    [CONFIG, TOKENIZER, TOKENIZER_CONFIG, CHAT_TEMPLATE, PREPROCESSOR_CONFIG, PROCESSOR_CONFIG];

/// `None` if the checkpoint has no such file.
pub(super) fn parse<T: DeserializeOwned>(documents: &Documents, name: &str) -> Result<Option<T>> {
    let parsed = documents.get(name).map(|bytes| serde_json::from_slice(bytes));
    parsed.transpose().map_err(|error| invalid(name, error))
}

pub(super) fn parse_required<T: DeserializeOwned>(documents: &Documents, name: &str) -> Result<T> {
    parse(documents, name)?.ok_or_else(|| ModelError::Unsupported(format!("it has no {name}")))
}
