//! What tells one engine's answers from another's.

use std::num::NonZeroU32;

use serde::{Deserialize, Serialize};
use serde_json::{Map, Value};

use crate::profile::Profile;
use crate::{Conditions, Provenance, Scoring, Templates, Thinking};

/// The model and every setting that changes an answer by more than rounding.
///
/// Sidecars hold its JSON, and `learn`'s cache a hash of that. So keep the names and their order, and
/// leave a new field out of the JSON while it has its default.
#[derive(Debug, Clone, Default, PartialEq, Serialize, Deserialize)]
#[serde(default, rename_all = "kebab-case")]
pub struct Fingerprint {
    #[serde(rename = "model")]
    pub model_sha256: String,
    pub model_id: String,
    pub image_max_tokens: Option<NonZeroU32>,
    #[serde(rename = "mmproj-path")]
    pub projector_sha256: Option<String>,
    #[serde(rename = "template")]
    pub templates_sha256: String,
    pub scoring: Scoring,
    /// True or absent.
    pub debias: Option<bool>,
    #[serde(rename = "calibration")]
    pub profile_sha256: Option<String>,
    pub explain: bool,
    pub thinking: Thinking,
    pub thinking_tokens: Option<usize>,
    pub thinking_below: Option<f64>,
    pub seed: Option<u64>,
    pub kv_cache_type: String,
    #[serde(skip_serializing_if = "Option::is_none")]
    pub windows: Option<usize>,
    #[serde(skip_serializing_if = "Option::is_none")]
    pub max_state_tokens: Option<usize>,
    #[serde(rename = "chat-template", skip_serializing_if = "Option::is_none")]
    pub chat_template_sha256: Option<String>,
    /// The settings of a later release, which make it differ from any of this one's.
    #[serde(flatten)]
    pub unknown: Map<String, Value>,
}

impl Fingerprint {
    /// What an explained response would have said of this run. None if the run had a profile, whose
    /// probabilities no longer give its scores, or templates that are neither built in nor `profile`'s.
    pub fn provenance(&self, profile: &Profile) -> Option<Provenance> {
        let built_in = Templates::NAMES.iter().filter_map(|name| Templates::builtin(name));
        let mut known = built_in.chain([Templates::trained(), profile.templates.clone()]);
        let templates = known.find(|templates| templates.digest() == self.templates_sha256)?;
        let (model, debias) = (self.model_sha256.clone(), self.debias == Some(true));
        let mut run = Provenance::new(model, self.scoring, debias, templates);
        run.conditions = Some(Conditions {
            thinking: self.thinking,
            thinking_tokens: self.thinking_tokens,
            thinking_below: self.thinking_below,
            projector_sha256: self.projector_sha256.clone(),
            image_max_tokens: None,
            chat_template_sha256: self.chat_template_sha256.clone(),
        });
        self.profile_sha256.is_none().then_some(run)
    }
}
