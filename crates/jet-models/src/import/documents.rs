//! Gathers a checkpoint's configuration and tokenizer files.

use crate::error::{ModelError, Result};

/// The contents of the small files beside the weights.
#[derive(Clone, Debug, Default)]
pub struct Documents {
    pub config: Vec<u8>,
    pub tokenizer: Vec<u8>,
    pub tokenizer_config: Option<Vec<u8>>,
    pub chat_template: Option<Vec<u8>>,
    pub preprocessor_config: Option<Vec<u8>>,
    pub processor_config: Option<Vec<u8>>,
}

impl Documents {
    pub(crate) const CONFIG: &str = "config.json";
    pub(crate) const TOKENIZER: &str = "tokenizer.json";
    pub(crate) const TOKENIZER_CONFIG: &str = "tokenizer_config.json";
    pub(crate) const CHAT_TEMPLATE: &str = "chat_template.jinja";
    pub(crate) const PREPROCESSOR_CONFIG: &str = "preprocessor_config.json";
    pub(crate) const PROCESSOR_CONFIG: &str = "processor_config.json";
    pub(crate) const NAMES: [&str; 6] = [
        Self::CONFIG,
        Self::TOKENIZER,
        Self::TOKENIZER_CONFIG,
        Self::CHAT_TEMPLATE,
        Self::PREPROCESSOR_CONFIG,
        Self::PROCESSOR_CONFIG,
    ];

    /// `read` gives a file's contents by name, or `None` if the checkpoint has no such file.
    pub(crate) fn gather(read: impl Fn(&str) -> Result<Option<Vec<u8>>>) -> Result<Self> {
        let require =
            |name| read(name)?.ok_or_else(|| ModelError::Unsupported(format!("it has no {name}")));
        Ok(Self {
            config: require(Self::CONFIG)?,
            tokenizer: require(Self::TOKENIZER)?,
            tokenizer_config: read(Self::TOKENIZER_CONFIG)?,
            chat_template: read(Self::CHAT_TEMPLATE)?,
            preprocessor_config: read(Self::PREPROCESSOR_CONFIG)?,
            processor_config: read(Self::PROCESSOR_CONFIG)?,
        })
    }
}
