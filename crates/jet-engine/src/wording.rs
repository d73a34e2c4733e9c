//! Settles the templates, the scoring rule and the profile, which must agree with each other.

use std::fs;
use std::path::Path;

use jet_core::profile::Profile;
use jet_core::{Error, ErrorCode, Scoring, Templates};

use crate::EngineConfig;

pub(crate) struct Wording {
    pub templates: Templates,
    pub scoring: Scoring,
    pub profile: Option<Profile>,
    /// The profile's text, which stands for it in a run's fingerprint.
    pub profile_json: Option<String>,
}

impl Wording {
    pub fn read(config: &EngineConfig) -> Result<Self, Error> {
        let templates = config.template.as_deref().map(read_templates).transpose()?;
        let Some(path) = &config.calibration else {
            let (templates, scoring) =
                (templates.unwrap_or_default(), config.scoring.unwrap_or_default());
            templates.check()?;
            return Ok(Self { templates, scoring, profile: None, profile_json: None });
        };
        let json = fs::read_to_string(path).map_err(unreadable(path))?;
        let profile = Profile::from_json(&json).map_err(|error| error.at(path.display()))?;
        profile.templates().check().map_err(|error| error.at(path.display()))?;
        let conflict = |what: String, flag| {
            let problem = format!("fitted with {what}; leave out {flag}, or fit the profile again");
            Err(Error::new(ErrorCode::InvalidConfig, problem).at(path.display()))
        };
        if config.scoring.is_some_and(|scoring| scoring != profile.scoring()) {
            return conflict(format!("--scoring {}", profile.scoring()), "--scoring");
        }
        if templates.is_some_and(|templates| templates != *profile.templates()) {
            return conflict("other templates".to_owned(), "--template");
        }
        Ok(Self {
            templates: profile.templates().clone(),
            scoring: profile.scoring(),
            profile: Some(profile),
            profile_json: Some(json),
        })
    }
}

fn read_templates(name: &str) -> Result<Templates, Error> {
    if let Some(templates) = Templates::builtin(name) {
        return Ok(templates);
    }
    let folder = Path::new(name);
    if !folder.is_dir() {
        let names = Templates::NAMES.join(", ");
        let message = format!("--template {name:?} is neither a folder nor one of {names}");
        return Err(Error::new(ErrorCode::InvalidConfig, message));
    }
    let mut files = Vec::new();
    for entry in fs::read_dir(folder).map_err(unreadable(folder))? {
        let path = entry.map_err(unreadable(folder))?.path();
        let file = path.file_name().unwrap_or_default().to_string_lossy().into_owned();
        if (file.ends_with(".tera") && !file.starts_with('.')) || file == "VERSION" {
            files.push((file, fs::read_to_string(&path).map_err(unreadable(&path))?));
        }
    }
    Templates::from_files(&files).map_err(|error| error.at(folder.display()))
}

fn unreadable(path: &Path) -> impl Fn(std::io::Error) -> Error {
    move |cause| {
        Error::new(ErrorCode::InvalidConfig, format!("cannot read {}: {cause}", path.display()))
    }
}
