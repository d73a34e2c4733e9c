//! The Tera sources of a prompt, built in or from a user's folder.

use serde::{Deserialize, Serialize};

use crate::{Error, ErrorCode};

/// The version of the template format: its four parts and the variables that they may use.
const FORMAT_VERSION: u32 = 1;

macro_rules! built_in {
    ($path:literal) => {
        include_str!(concat!("../../../../templates/", $path)).to_owned()
    };
}

/// The four Tera sources that make a prompt.
#[derive(Debug, Clone, PartialEq, Eq, Serialize, Deserialize)]
pub struct Templates {
    version: u32,
    pub(super) system: String,
    pub(super) user: String,
    pub(super) reply: String,
    pub(super) candidate: String,
}

impl Default for Templates {
    fn default() -> Self {
        Self {
            version: FORMAT_VERSION,
            system: built_in!("default/system.tera"),
            user: built_in!("default/user.tera"),
            reply: built_in!("default/reply.tera"),
            candidate: built_in!("default/candidate.tera"),
        }
    }
}

impl Templates {
    /// The names of the built-in templates.
    pub const NAMES: &'static [&'static str] = &["default", "unlisted", "options-first"];

    /// The built-in template of that name.
    pub fn builtin(name: &str) -> Option<Self> {
        let user = match name {
            "default" => return Some(Self::default()),
            "unlisted" => built_in!("unlisted/user.tera"),
            "options-first" => built_in!("options-first/user.tera"),
            _ => return None,
        };
        Some(Self { user, ..Self::default() })
    }

    /// The template that a folder's `(file name, text)` pairs make. A part that is not among them
    /// is the default template's.
    pub fn from_files(files: &[(String, String)]) -> Result<Self, Error> {
        const PARTS: &str = "system.tera, user.tera, reply.tera or candidate.tera";
        let invalid = |message| Err(Error::new(ErrorCode::InvalidConfig, message));
        if !files.iter().any(|(name, _)| name.ends_with(".tera")) {
            return invalid(format!("no template here; expected {PARTS}"));
        }
        let mut templates = Self::default();
        for (name, text) in files {
            let text = text.trim_start_matches('\u{feff}').to_owned();
            match name.as_str() {
                "system.tera" => templates.system = text,
                "user.tera" => templates.user = text,
                "reply.tera" => templates.reply = text,
                "candidate.tera" => templates.candidate = text,
                "VERSION" => match text.trim().parse() {
                    Ok(version) => templates.version = version,
                    Err(_) => return invalid(format!("VERSION must hold {FORMAT_VERSION}")),
                },
                _ => {
                    return invalid(format!(
                        "{name} is not a part of a template; expected {PARTS}"
                    ));
                }
            }
        }
        Ok(templates)
    }

    /// Compiles the templates and tries them on each type of question.
    pub fn check(&self) -> Result<(), Error> {
        super::render::Renderer::new(self).map(drop)
    }

    pub(super) fn check_version(&self) -> Result<(), Error> {
        if self.version == FORMAT_VERSION {
            return Ok(());
        }
        let message = format!(
            "template format {} is unknown to this Jet, which reads format {FORMAT_VERSION}",
            self.version
        );
        Err(Error::new(ErrorCode::InvalidConfig, message))
    }
}
