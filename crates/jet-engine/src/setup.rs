//! Settles the templates, the scoring rule and the profile, which must agree with each other.

use std::fs::{self, File};
use std::io::Read;
use std::num::NonZeroU32;
use std::path::Path;

use encoding_rs_io::DecodeReaderBytes;
use jet_core::hash::sha256_hex;
use jet_core::profile::Profile;
use jet_core::{
    Conditions, Error, Provenance, Scoring, Setting, Templates, Thinking, ensure, failure, phrase,
};
use jet_models::{ModelFiles, Store};
use serde_json::Value;

use crate::EngineConfig;
use crate::config::MOST_IMAGE_TOKENS;
use crate::model_files::Earlier;

const DEFAULT_IMAGE_TOKENS: usize = 512;

pub(crate) struct Setup {
    /// With its profile read, and with that profile's thinking and debiasing.
    pub config: EngineConfig,
    pub templates: Templates,
    /// The source of one that was given in place of the model's.
    pub chat_template: Option<String>,
    pub scoring: Scoring,
    /// The most that one image may become.
    pub image_tokens: usize,
}

impl Setup {
    pub fn new(mut config: EngineConfig) -> Result<Self, Error> {
        config.check()?;
        let templates = config.template.as_deref().map(read_templates).transpose()?;
        let chat_template = config.chat_template.as_deref().map(read_chat_template).transpose()?;
        let Some(profile) = config.read_profile()? else {
            let earlier = config.continues.as_ref();
            let classic = Some(Templates::classic()).filter(|classic| {
                earlier.is_some_and(|it| it.templates_sha256 == classic.digest())
            });
            let templates = templates.or(classic).unwrap_or_default();
            templates.check()?;
            // A template says where the options go, and a run keeps the rule that it began with.
            let was_mean = earlier.is_some_and(|run| run.scoring == Scoring::Mean);
            let mean = (was_mean || config.template.is_some()).then_some(Scoring::Mean);
            let scoring = config.scoring.or(mean).unwrap_or_default();
            let image_tokens = config.image_max_tokens.unwrap_or(DEFAULT_IMAGE_TOKENS);
            return Ok(Self { config, templates, chat_template, scoring, image_tokens });
        };
        adopt(&mut config, (templates, chat_template.as_deref()), &profile)
            .map_err(|error| config.blame_profile(error))?;
        let learned_under = profile.image_limit().map(|it| it.min(MOST_IMAGE_TOKENS));
        // It is no conflict, since a small image is the same under any limit.
        if let (Some(given), Some(learned)) = (config.image_max_tokens, learned_under)
            && given != learned
        {
            tracing::warn!(
                "the profile was learned from images of at most {learned} tokens, and may answer \
                 poorly under a limit of {given}"
            );
        }
        let image_tokens =
            config.image_max_tokens.or(learned_under).unwrap_or(DEFAULT_IMAGE_TOKENS);
        let (templates, scoring) = (profile.templates.clone(), profile.scoring);
        Ok(Self { config, templates, chat_template, scoring, image_tokens })
    }

    /// The model of the output that is being continued, or else of the profile.
    pub fn earlier_model(&self) -> Earlier<'_> {
        let run = self.config.continues.as_ref().filter(|run| !run.model_sha256.is_empty());
        let of_run = run.map(|run| (&*run.model_id, &*run.model_sha256));
        of_run.or(self.config.profile.as_ref().map(|it| (&*it.model, &*it.model_sha256)))
    }

    pub fn conditions(&self, files: &ModelFiles) -> Result<Conditions, Error> {
        let projector = files.projector.as_deref();
        Ok(Conditions {
            projector_sha256: projector.map(|it| Store::from_env()?.sha256(it)).transpose()?,
            image_max_tokens: projector.and(NonZeroU32::new(self.image_tokens as u32)),
            chat_template_sha256: self.chat_template.as_ref().map(sha256_hex),
            ..thinking_of(&self.config)
        })
    }

    pub fn provenance(&self, files: &ModelFiles) -> Result<Provenance, Error> {
        let model = Store::from_env()?.sha256_of_model(files)?;
        let Self { config, templates, scoring, .. } = self;
        let mut provenance = Provenance::new(model, *scoring, config.debias, templates.clone());
        provenance.conditions = Some(self.conditions(files)?);
        Ok(provenance)
    }
}

/// Takes the profile's settings where `config` leaves them alone, and refuses those that conflict.
fn adopt(
    config: &mut EngineConfig,
    (given, chat_template): (Option<Templates>, Option<&str>),
    profile: &Profile,
) -> Result<(), Error> {
    profile.templates.check()?;
    profile.hidden_templates.iter().try_for_each(Templates::check)?;
    let remedy = |setting| phrase!("; leave out ", setting, ", or fit the profile again");
    let has_rule = config.scoring.is_none_or(|scoring| scoring == profile.scoring);
    let rule = Setting::Scoring.set_to(profile.scoring);
    ensure!(has_rule, "fitted with ", rule, remedy(Setting::Scoring));
    let has_templates = given.is_none_or(|templates| templates == profile.templates);
    ensure!(has_templates, "fitted with other templates", remedy(Setting::Template));
    let debias = Setting::Debias;
    ensure!(profile.debias || !config.debias, "fitted without ", debias, remedy(debias));
    config.debias = profile.debias;
    if let Some(fitted) = &profile.conditions {
        let usual = EngineConfig::default();
        if !config.names_thinking && config.thinking == usual.thinking {
            config.thinking = fitted.thinking;
        }
        if config.thinking_tokens == usual.thinking_tokens {
            config.thinking_tokens = fitted.thinking_tokens.unwrap_or(usual.thinking_tokens);
        }
        config.thinking_below = config.thinking_below.or(fitted.thinking_below);
    }
    config.check()?;
    let chat_template_sha256 = chat_template.map(sha256_hex);
    profile.check_conditions(&Conditions { chat_template_sha256, ..thinking_of(config) })
}

/// The conditions of a run that its settings alone show.
fn thinking_of(config: &EngineConfig) -> Conditions {
    Conditions {
        thinking: config.thinking,
        thinking_tokens: (config.thinking != Thinking::Disabled).then_some(config.thinking_tokens),
        thinking_below: config.thinking_below.filter(|_| config.thinking == Thinking::Unsure),
        ..Conditions::default()
    }
}

fn read_templates(name: &str) -> Result<Templates, Error> {
    let folder = Path::new(name);
    if let Some(templates) = Templates::builtin(name) {
        return Ok(templates);
    }
    if !folder.is_dir() {
        let names = Templates::NAMES.join(", ");
        let given = Setting::Template.set_to(format_args!("{name:?}"));
        return Err(failure!(InvalidConfig, given, " is neither a folder nor one of {names}"));
    }
    let mut files = Vec::new();
    for entry in fs::read_dir(folder).map_err(unreadable(folder))? {
        let path = entry.map_err(unreadable(folder))?.path();
        let file = path.file_name().unwrap_or_default().to_string_lossy().into_owned();
        if (file.ends_with(".tera") && !file.starts_with('.')) || file == "VERSION" {
            files.push((file, fs::read_to_string(&path).map_err(unreadable(&path))?));
        }
    }
    Templates::from_files(&files).map_err(|error| error.at(folder.display().to_string()))
}

/// The same text however it was saved, since profiles and sidecars hold its hash.
fn read_chat_template(path: &Path) -> Result<String, Error> {
    let read = || {
        let mut text = String::new();
        DecodeReaderBytes::new(File::open(path)?).read_to_string(&mut text)?;
        let text = text.trim_start_matches('\u{feff}').replace("\r\n", "\n");
        ensure!(!text.trim().is_empty(), "it is empty");
        // The template inside would be run, with all the other settings as its text.
        let is_json = serde_json::from_str::<Value>(&text).is_ok();
        ensure!(!is_json, "it is JSON; save the text of its chat_template as a file of its own");
        // Jinja drops one last line end. More white space is meant after text, but not after a tag.
        let after_tag = Some(text.trim_end()).filter(|it| it.ends_with('}'));
        Ok(after_tag.or(text.strip_suffix('\n')).unwrap_or(&text).to_owned() + "\n")
    };
    read().map_err(|error: Error| error.at(Setting::ChatTemplate.cannot_use(path)))
}

fn unreadable(path: &Path) -> impl Fn(std::io::Error) -> Error {
    let path = path.display();
    move |cause| failure!(InvalidConfig, "cannot read {path}: {cause}")
}
