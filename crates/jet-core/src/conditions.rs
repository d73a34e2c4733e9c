//! The thinking, the image settings and the chat template that scores were made under.

use std::num::NonZeroU32;

use serde::{Deserialize, Serialize};
use strum::{Display, EnumString, VariantNames};

use crate::{Error, Phrase, Setting, phrase};

/// Whether the model reasons before its candidates are scored.
#[derive(Debug, Clone, Copy, Default, PartialEq, Eq, Serialize, Deserialize)]
#[serde(rename_all = "lowercase")]
#[derive(Display, EnumString, VariantNames)]
#[strum(serialize_all = "lowercase", ascii_case_insensitive)]
#[strum(parse_err_ty = Error, parse_err_fn = Error::not_one_of::<Self>)]
#[non_exhaustive]
pub enum Thinking {
    /// Score directly.
    #[default]
    Disabled,
    /// Think if the model's chat template has a reasoning block, else score directly.
    Auto,
    /// Think, and refuse a model that cannot.
    Required,
    /// Score directly, and think only where that answer has little confidence and the model can.
    Unsure,
}

impl Thinking {
    /// Every name that `from_str` accepts.
    pub const NAMES: &[&str] = Self::VARIANTS;
}

/// A profile's numbers hold only under those that it was fitted with.
#[derive(Debug, Clone, Default, PartialEq, Serialize, Deserialize)]
#[serde(deny_unknown_fields)]
pub struct Conditions {
    pub thinking: Thinking,
    /// Present with thinking.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub thinking_tokens: Option<usize>,
    /// Present if it was given with [`Thinking::Unsure`].
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub thinking_below: Option<f64>,
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub projector_sha256: Option<String>,
    /// Present with a projector.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub image_max_tokens: Option<NonZeroU32>,
    /// Present if one was given in place of the model's.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub chat_template_sha256: Option<String>,
}

impl Conditions {
    /// What a `run` would have to change, if its scores are not like those made under these.
    pub fn unmet_by(&self, run: &Self) -> Option<Phrase> {
        let mode = |it: &Self| match it.thinking {
            Thinking::Auto => Thinking::Required,
            other => other,
        };
        let projectors = self.projector_sha256.as_ref().zip(run.projector_sha256.as_ref());
        if mode(self) != mode(run) {
            Some(Setting::Thinking.set_to(self.thinking).into())
        } else if self.thinking_tokens != run.thinking_tokens {
            Some(Setting::ThinkingTokens.set_to(self.thinking_tokens.unwrap_or(0)).into())
        } else if self.thinking_below != run.thinking_below {
            Some(match self.thinking_below {
                Some(below) => Setting::ThinkingBelow.set_to(below).into(),
                None => phrase!("no ", Setting::ThinkingBelow),
            })
        } else if self.chat_template_sha256 != run.chat_template_sha256 {
            Some(match &self.chat_template_sha256 {
                Some(own) => phrase!("the file with SHA-256 {own} as ", Setting::ChatTemplate),
                None => phrase!("no ", Setting::ChatTemplate),
            })
        } else {
            let (own, _) = projectors.filter(|(own, other)| own != other)?;
            Some(phrase!("another projector, with SHA-256 {own}, as ", Setting::MmprojPath))
        }
    }
}
