//! What a client of a running engine must know, to read rows and write answers as if it were its own.

use std::sync::Arc;

use jet_core::Error;
use jet_core::hash::sha256_hex;
use jet_core::profile::Profile;
use serde::{Deserialize, Serialize};

use crate::EngineConfig;
use crate::pipeline::Pipeline;

/// The settings that reach beyond the engine.
#[doc(hidden)]
#[derive(Clone, derive_more::Debug, Serialize, Deserialize)]
pub struct Settings {
    /// Of all that decides its answers, short of its model's bytes, which take long to hash.
    pub digest: String,
    pub model: String,
    pub takes_images: bool,
    pub debias: bool,
    explain: bool,
    windows: Option<usize>,
    max_state_tokens: Option<usize>,
    max_images: usize,
    max_image_bytes: u64,
    /// It has the questions and the columns. Its heads would be megabytes to fetch for every command.
    #[debug(skip)]
    profile: Option<String>,
}

impl Settings {
    pub(crate) fn of(pipeline: &Pipeline) -> Self {
        let config = &pipeline.setup.config;
        let (setup, profile) = (&pipeline.setup, pipeline.profile());
        let deciding = (
            (&pipeline.model_id, profile.map(Profile::sha256), setup.templates.digest()),
            (setup.scoring, config.debias, &setup.chat_template),
            (config.thinking, config.thinking_tokens, config.thinking_below, config.seed),
            (config.explain, config.windows, config.max_state_tokens, config.kv_cache_type),
            (pipeline.images.is_some(), setup.image_tokens),
        );
        Self {
            digest: sha256_hex(format!("{deciding:?}")),
            model: pipeline.model_id.clone(),
            takes_images: pipeline.images.is_some(),
            debias: config.debias,
            explain: config.explain,
            windows: config.windows,
            max_state_tokens: config.max_state_tokens,
            max_images: config.max_images,
            max_image_bytes: config.max_image_bytes,
            profile: profile.map(|it| it.without_heads().to_json()),
        }
    }

    /// A configuration to read and write by. It names no model.
    pub fn config(&self) -> Result<EngineConfig, Error> {
        let profile = self.profile.as_deref().map(Profile::from_json).transpose()?;
        Ok(EngineConfig {
            explain: self.explain,
            windows: self.windows,
            max_state_tokens: self.max_state_tokens,
            max_images: self.max_images,
            max_image_bytes: self.max_image_bytes,
            profile: profile.map(Arc::new),
            ..EngineConfig::auto()
        })
    }
}
