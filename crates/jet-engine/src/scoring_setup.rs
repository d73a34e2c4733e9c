//! Settles the templates, the scoring rule and the profile, which must agree with each other.

use std::fs;
use std::path::Path;
use std::sync::Arc;

use jet_core::profile::Profile;
use jet_core::{Conditions, Error, Phrase, Scoring, Setting, Templates, Thinking, failure, phrase};

use crate::EngineConfig;
use crate::config::MOST_IMAGE_TOKENS;
use crate::model_choice::UsedBefore;

const DEFAULT_IMAGE_TOKENS: usize = 512;

pub(crate) struct ScoringSetup {
    pub templates: Templates,
    pub scoring: Scoring,
    pub debias: bool,
    /// The most that one image may become.
    pub image_tokens: usize,
    pub profile: Option<Arc<Profile>>,
}

impl ScoringSetup {
    /// Thinking that the `config` leaves alone becomes the profile's.
    pub fn read(config: &mut EngineConfig) -> Result<Self, Error> {
        let templates = config.template.as_deref().map(read_templates).transpose()?;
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
            let (scoring, debias) = (config.scoring.or(mean).unwrap_or_default(), config.debias);
            let image_tokens = config.image_max_tokens.unwrap_or(DEFAULT_IMAGE_TOKENS);
            return Ok(Self { templates, scoring, debias, image_tokens, profile: None });
        };
        profile.conditions().into_iter().for_each(|fitted| adopt_thinking(config, fitted));
        let in_file = |error| config.blame_profile(error);
        profile.templates().check().map_err(in_file)?;
        profile.hidden_templates().map(Templates::check).transpose().map_err(in_file)?;
        let conflict = |how: Phrase, setting: Setting| {
            let remedy = phrase!("; leave out ", setting, ", or fit the profile again");
            Err(in_file(failure!(InvalidConfig, "fitted ", how, remedy)))
        };
        if config.scoring.is_some_and(|scoring| scoring != profile.scoring()) {
            return conflict(
                phrase!("with ", Setting::Scoring.set_to(profile.scoring())),
                Setting::Scoring,
            );
        }
        if templates.is_some_and(|templates| templates != *profile.templates()) {
            return conflict(phrase!("with other templates"), Setting::Template);
        }
        if config.debias && !profile.debias() {
            return conflict(phrase!("without ", Setting::Debias), Setting::Debias);
        }
        config
            .check()
            .and_then(|()| profile.check_conditions(&thinking_of(config)))
            .map_err(in_file)?;
        let learned_under = profile.image_max_tokens().map(|it| it.min(MOST_IMAGE_TOKENS));
        // It is no conflict, since a small image is the same under any limit.
        if let (Some(given), Some(learned)) = (config.image_max_tokens, learned_under)
            && given != learned
        {
            tracing::warn!(
                "the profile was learned from images of at most {learned} tokens, and may answer \
                 poorly under a limit of {given}"
            );
        }
        Ok(Self {
            image_tokens: config.image_max_tokens.or(learned_under).unwrap_or(DEFAULT_IMAGE_TOKENS),
            templates: profile.templates().clone(),
            scoring: profile.scoring(),
            debias: profile.debias(),
            profile: Some(profile),
        })
    }

    /// The model of the output that is being continued, or else of the profile.
    pub fn model_used_before<'a>(&'a self, config: &'a EngineConfig) -> Option<UsedBefore<'a>> {
        let run = config.continues.as_ref().filter(|run| !run.model_sha256.is_empty());
        let of_run = run.map(|run| UsedBefore { id: &run.model_id, sha256: &run.model_sha256 });
        let profile = self.profile.as_ref();
        of_run.or(profile.map(|it| UsedBefore { id: it.model(), sha256: it.model_sha256() }))
    }
}

/// The conditions of a run, but for its images.
pub(crate) fn thinking_of(config: &EngineConfig) -> Conditions {
    Conditions {
        thinking: config.thinking,
        thinking_tokens: (config.thinking != Thinking::Disabled).then_some(config.thinking_tokens),
        thinking_below: config.thinking_below.filter(|_| config.thinking == Thinking::Unsure),
        ..Conditions::default()
    }
}

fn adopt_thinking(config: &mut EngineConfig, fitted: &Conditions) {
    let usual = EngineConfig::default();
    if !config.names_thinking && config.thinking == usual.thinking {
        config.thinking = fitted.thinking;
    }
    if config.thinking_tokens == usual.thinking_tokens {
        config.thinking_tokens = fitted.thinking_tokens.unwrap_or(usual.thinking_tokens);
    }
    config.thinking_below = config.thinking_below.or(fitted.thinking_below);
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

fn unreadable(path: &Path) -> impl Fn(std::io::Error) -> Error {
    let path = path.display();
    move |cause| failure!(InvalidConfig, "cannot read {path}: {cause}")
}
