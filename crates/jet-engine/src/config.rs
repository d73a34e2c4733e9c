//! The settings of an engine.

use std::fmt::Display;
use std::ops::RangeInclusive;
use std::path::PathBuf;
use std::sync::Arc;

use jet_core::profile::Profile;
use jet_core::{
    Error, Fingerprint, ImageLimits, Scoring, Setting, Thinking, ensure, truncation, windows,
};
use jet_models::{DEFAULT_MODEL, Progress};
use serde::{Deserialize, Serialize};
use strum::{Display, EnumString, VariantNames};

use crate::loaded_model::LoadedModel;

pub(crate) const MOST_IMAGE_TOKENS: usize = 1 << 16;

/// Where the model runs.
#[derive(Debug, Clone, Copy, Default, PartialEq, Eq, Serialize, Deserialize)]
#[serde(rename_all = "lowercase")]
#[derive(Display, EnumString, VariantNames)]
#[strum(serialize_all = "lowercase", ascii_case_insensitive)]
#[strum(parse_err_ty = Error, parse_err_fn = Error::not_one_of::<Self>)]
#[non_exhaustive]
pub enum Backend {
    /// The first usable of CUDA, Metal, Vulkan and the CPU.
    #[default]
    Auto,
    /// The CPU alone.
    Cpu,
    /// An NVIDIA GPU; needs the `cuda` feature.
    Cuda,
    /// An Apple GPU; needs the `metal` feature.
    Metal,
    /// A Vulkan device; needs the `vulkan` feature.
    Vulkan,
}

impl Backend {
    /// Every name that `from_str` accepts.
    pub const NAMES: &[&str] = Self::VARIANTS;
}

/// The number format of the attention cache.
#[derive(Debug, Clone, Copy, Default, PartialEq, Eq, Serialize, Deserialize)]
#[serde(rename_all = "lowercase")]
#[derive(Display, EnumString, VariantNames)]
#[strum(serialize_all = "lowercase", ascii_case_insensitive)]
#[strum(parse_err_ty = Error, parse_err_fn = Error::not_one_of::<Self>)]
#[non_exhaustive]
pub enum KvCacheType {
    /// 16-bit floats.
    #[default]
    F16,
    /// 8-bit blocks, at about half the memory.
    Q8_0,
}

impl KvCacheType {
    /// Every name that `from_str` accepts.
    pub const NAMES: &[&str] = Self::VARIANTS;
}

/// How candidates are sent through the model.
#[derive(Debug, Clone, Copy, Default, PartialEq, Eq, Serialize, Deserialize)]
#[serde(rename_all = "lowercase")]
#[derive(Display, EnumString, VariantNames)]
#[strum(serialize_all = "lowercase", ascii_case_insensitive)]
#[strum(parse_err_ty = Error, parse_err_fn = Error::not_one_of::<Self>)]
#[non_exhaustive]
pub enum Execution {
    /// As one tree, with shared prefixes evaluated once.
    #[default]
    Batched,
    /// Each alone from an empty cache: slow, and the ground truth.
    Reference,
}

impl Execution {
    /// Every name that `from_str` accepts.
    pub const NAMES: &[&str] = Self::VARIANTS;
}

/// The settings that choose a model's files, and those that place it.
type ModelChoice =
    ((String, [Option<PathBuf>; 2], bool), (Backend, Option<u32>, u32, bool, Option<usize>));

/// Declares each setting once: its field, its default and a builder method of the same name.
macro_rules! settings {
    ($($(#[$doc:meta])* $name:ident: $type:ty = $default:expr, from $argument:ty $(=> $wrap:path)?;)*) => {
        /// The settings of an [`Engine`](crate::Engine). Start from a constructor, then set fields
        /// or chain the methods of the same names. `Engine::load` checks the values.
        #[derive(derive_more::Debug, Clone)]
        #[non_exhaustive]
        pub struct EngineConfig {
            /// A known name such as `smollm2-360m:f16`, `OWNER/REPO[:QUANT]` on the hub, or a GGUF's
            /// path. While it is left alone, the profile's model or `JET_MODEL` takes its place.
            pub model: String,
            /// Whether the model reasons before its candidates are scored. While it is left alone,
            /// the profile's thinking takes its place.
            pub thinking: Thinking,
            $($(#[$doc])* pub $name: $type,)*
            /// Whether the caller has chosen `thinking`, if only as its default.
            pub(crate) names_thinking: bool,
            /// What `model` holds for as long as nobody has chosen one.
            pub(crate) default_model: Option<String>,
            /// The fingerprint of the run whose output this one continues.
            #[doc(hidden)]
            pub continues: Option<Fingerprint>,
            /// The model of the engine that these settings were taken from.
            pub(crate) loaded: Option<(ModelChoice, Arc<LoadedModel>)>,
            #[debug(skip)]
            pub(crate) progress: Option<Arc<dyn Fn(Progress) + Send + Sync>>,
        }

        impl Default for EngineConfig {
            fn default() -> Self {
                Self {
                    model: DEFAULT_MODEL.into(),
                    thinking: Thinking::Disabled,
                    $($name: $default,)*
                    names_thinking: false,
                    default_model: Some(DEFAULT_MODEL.into()),
                    continues: None,
                    loaded: None,
                    progress: None,
                }
            }
        }

        impl EngineConfig {$(
            $(#[$doc])*
            #[must_use]
            pub fn $name(mut self, value: $argument) -> Self {
                self.$name = $($wrap)?(value.into());
                self
            }
        )*}
    };
}

settings! {
    /// A GGUF file to use in place of `model`.
    model_path: Option<PathBuf> = None, from impl Into<PathBuf> => Some;
    /// The image projector's GGUF file. It is loaded whatever `vision` says.
    mmproj_path: Option<PathBuf> = None, from impl Into<PathBuf> => Some;
    /// A file with a Jinja chat template, to use in place of the model's.
    chat_template: Option<PathBuf> = None, from impl Into<PathBuf> => Some;
    /// The `model` of responses; by default the model's name.
    model_id: Option<String> = None, from impl Into<String> => Some;
    /// Where the model runs.
    backend: Backend = Backend::Auto, from Backend;
    /// How many layers go to the GPU; by default all.
    gpu_layers: Option<u32> = None, from u32 => Some;
    /// How many layers, from the first, keep their experts' weights on the CPU.
    cpu_moe_layers: u32 = 0, from u32;
    /// CPU threads; by default one for each physical core, within the affinity mask and cgroup quotas.
    threads: Option<usize> = None, from usize => Some;
    /// Whether the weights may be mapped from their file instead of read into memory.
    use_mmap: bool = true, from bool;
    /// The number format of the attention cache.
    kv_cache_type: KvCacheType = KvCacheType::F16, from KvCacheType;
    /// The most tokens that the cache grows to; by default the model's trained context.
    context_size: Option<usize> = None, from usize => Some;
    /// How many branches of the token tree are open at once, from 2 to 256.
    max_sequences: Option<usize> = None, from usize => Some;
    /// The most tokens in one pass through the model.
    micro_batch: Option<usize> = None, from usize => Some;
    /// The most scored tokens in one pass; each takes a row of vocabulary size.
    max_output_rows: Option<usize> = None, from usize => Some;
    /// How candidates are sent through the model.
    execution: Execution = Execution::Batched, from Execution;
    /// The scoring rule; by default the profile's, `Mean` with a `template`, or else `Auto`.
    scoring: Option<Scoring> = None, from Scoring => Some;
    /// A built-in template's name or a template folder; by default the profile's, or the model's.
    template: Option<String> = None, from impl Into<String> => Some;
    /// Whether to remove each choice option's prior; a profile that was fitted so does it anyway.
    debias: bool = false, from bool;
    /// A profile that calibrating or learning gave.
    profile: Option<Arc<Profile>> = None, from impl Into<Arc<Profile>> => Some;
    /// The file of a profile, which is read if there is no `profile`.
    calibration: Option<PathBuf> = None, from impl Into<PathBuf> => Some;
    /// A state of more tokens than this is judged in overlapping windows of that size.
    windows: Option<usize> = None, from usize => Some;
    /// A state of more tokens than this keeps its start and its end, so many tokens in all.
    max_state_tokens: Option<usize> = None, from usize => Some;
    /// Whether answers carry their prompts and token scores.
    explain: bool = false, from bool;
    /// The most reasoning tokens for each question.
    thinking_tokens: usize = 256, from usize;
    /// Under [`Thinking::Unsure`], the confidence below which a direct answer is thought over; by
    /// default 0.5 with `jet-2b`. With another model it is 0.95 for yes or no, and otherwise 0.3.
    thinking_below: Option<f64> = None, from f64 => Some;
    /// The seed from which reasoning, and a workflow's rows, are sampled.
    seed: u64 = 0, from u64;
    /// Whether to load the model's image projector, if it has one; needs the `vision` feature.
    vision: bool = false, from bool;
    /// The most images in one request.
    max_images: usize = 8, from usize;
    /// The most bytes in one image file.
    max_image_bytes: u64 = 20 << 20, from u64;
    /// The most pixels in one image.
    max_image_pixels: u64 = 50_000_000, from u64;
    /// The most embeddings that one image may become; by default 512.
    image_max_tokens: Option<usize> = None, from usize => Some;
}

impl EngineConfig {
    /// The default model on the first usable of CUDA, Metal, Vulkan and the CPU.
    pub fn auto() -> Self {
        Self::default()
    }

    /// The default model on the CPU.
    pub fn cpu() -> Self {
        Self::default().backend(Backend::Cpu)
    }

    /// The default model on an NVIDIA GPU.
    pub fn cuda() -> Self {
        Self::default().backend(Backend::Cuda)
    }

    /// The default model on an Apple GPU.
    pub fn metal() -> Self {
        Self::default().backend(Backend::Metal)
    }

    /// The default model on a Vulkan device.
    pub fn vulkan() -> Self {
        Self::default().backend(Backend::Vulkan)
    }

    /// A known name such as `smollm2-360m:f16`, `OWNER/REPO[:QUANT]` on the hub, or a GGUF's path.
    #[must_use]
    pub fn model(self, value: impl Into<String>) -> Self {
        Self { model: value.into(), default_model: None, ..self }
    }

    /// Whether the model reasons before its candidates are scored.
    #[must_use]
    pub fn thinking(self, value: Thinking) -> Self {
        Self { thinking: value, names_thinking: true, ..self }
    }

    /// The model for when neither the caller, the profile nor `JET_MODEL` names one.
    #[must_use]
    pub fn default_model(self, name: impl Into<String>) -> Self {
        if self.names_model() || self.loaded.is_some() {
            return self;
        }
        let model = name.into();
        Self { default_model: Some(model.clone()), model, ..self }
    }

    /// Where the model, template or rule is left to its default, takes that of the engine with this
    /// [`fingerprint`](crate::Engine::fingerprint), since defaults change between releases.
    #[must_use]
    pub fn continuing(self, fingerprint: serde_json::Value) -> Self {
        Self { continues: serde_json::from_value(fingerprint).ok(), ..self }
    }

    /// Calls `listener` while a model is downloaded or converted.
    #[must_use]
    pub fn on_progress(self, listener: impl Fn(Progress) + Send + Sync + 'static) -> Self {
        Self { progress: Some(Arc::new(listener)), ..self }
    }

    /// Asks for the model's projector, unless that would load a shared model a second time.
    #[doc(hidden)]
    pub fn want_vision(&mut self) {
        let is_shared =
            self.loaded.as_ref().is_some_and(|(choice, _)| *choice == self.model_choice());
        self.vision |= !is_shared;
    }

    /// Whether nothing names the model: not the caller, a profile, an earlier run or `JET_MODEL`.
    #[doc(hidden)]
    pub fn leaves_model_open(&self) -> bool {
        !self.names_model()
            && self.profile.is_none()
            && self.calibration.is_none()
            && self.loaded.is_none()
            && self.continues.is_none()
            && preferred_model().is_none()
    }

    /// The profile. Its file is read only once, since it may be a pipe.
    #[doc(hidden)]
    pub fn read_profile(&mut self) -> Result<Option<Arc<Profile>>, Error> {
        if let (None, Some(path)) = (&self.profile, &self.calibration) {
            let text = std::fs::read_to_string(path).map_err(Error::from);
            let profile = text.and_then(|text| Profile::from_json(&text));
            self.profile = Some(profile.map_err(|error| self.blame_profile(error))?.into());
        }
        Ok(self.profile.clone())
    }

    /// Says that the profile is the cause of an error.
    #[doc(hidden)]
    pub fn blame_profile(&self, error: Error) -> Error {
        match &self.calibration {
            // `Error::setting` is the first one named, which is to be the one in conflict.
            Some(path) if error.setting().is_some() => error.at(path.display().to_string()),
            Some(path) => error.at(Setting::Calibration.cannot_use(path)),
            None => error.at("cannot use the profile"),
        }
    }

    /// The limits that are checked before an image is read.
    #[doc(hidden)]
    pub fn image_limits(&self) -> ImageLimits {
        ImageLimits { max_images: self.max_images, max_bytes: self.max_image_bytes }
    }

    /// Two engines can share a model if this is the same for both.
    pub(crate) fn model_choice(&self) -> ModelChoice {
        let paths = [self.model_path.clone(), self.mmproj_path.clone()];
        let place =
            (self.backend, self.gpu_layers, self.cpu_moe_layers, self.use_mmap, self.threads);
        ((self.model.clone(), paths, self.vision), place)
    }

    pub(crate) fn names_model(&self) -> bool {
        self.model_path.is_some() || self.default_model.as_ref() != Some(&self.model)
    }

    /// Refuses the values that llama.cpp would abort on, or that can only be mistakes.
    pub(crate) fn check(&self) -> Result<(), Error> {
        check_range(Setting::Threads, self.threads, 1..=512)?;
        check_range(Setting::ContextSize, self.context_size, 1..=1 << 24)?;
        check_range(Setting::Windows, self.windows, windows::FEWEST_TOKENS..=1 << 24)?;
        let cut = truncation::FEWEST_TOKENS..=1 << 24;
        check_range(Setting::MaxStateTokens, self.max_state_tokens, cut)?;
        ensure!(
            self.windows.is_none() || self.max_state_tokens.is_none(),
            Setting::Windows,
            " reads all of a long state and ",
            Setting::MaxStateTokens,
            " only its ends; give one of them",
        );
        check_range(Setting::MaxSequences, self.max_sequences, 2..=256)?;
        check_range(Setting::MicroBatch, self.micro_batch, 1..=1 << 16)?;
        check_range(Setting::MaxOutputRows, self.max_output_rows, 1..=1 << 16)?;
        check_range(Setting::ThinkingTokens, Some(self.thinking_tokens), 0..=1 << 24)?;
        check_range(Setting::CpuMoeLayers, Some(self.cpu_moe_layers), 0..=1 << 16)?;
        check_range(Setting::MaxImagePixels, Some(self.max_image_pixels), 0..=1 << 28)?;
        check_range(Setting::ImageMaxTokens, self.image_max_tokens, 1..=MOST_IMAGE_TOKENS)?;
        check_range(Setting::ThinkingBelow, self.thinking_below, 0.0..=1.0)
    }
}

fn check_range<T: PartialOrd + Display>(
    setting: Setting,
    value: Option<T>,
    range: RangeInclusive<T>,
) -> Result<(), Error> {
    let (Some(value), least, most) = (value, range.start(), range.end()) else { return Ok(()) };
    ensure!(range.contains(&value), setting, " is {value}; it must be from {least} to {most}");
    Ok(())
}

pub(crate) fn preferred_model() -> Option<String> {
    std::env::var("JET_MODEL").ok().filter(|name| !name.trim().is_empty())
}
