//! The Tera sources of a prompt, built in or from a user's folder.

use serde::{Deserialize, Serialize};

use crate::hash::sha256_hex;
use crate::{Error, ErrorCode, failure};

/// A longer list goes before the state, where rows share it. A shorter one is cheap enough to
/// repeat.
const LONGEST_SHORT_LIST: usize = 12;

macro_rules! built_in {
    ($folder:literal, $part:literal) => {
        include_str!(concat!("../../../../templates/", $folder, "/", $part, ".tera")).to_owned()
    };
}

/// The four Tera sources that make a prompt.
#[derive(Debug, Clone, PartialEq, Eq, Serialize, Deserialize)]
pub struct Templates {
    version: u32,
    system: String,
    user: String,
    reply: String,
    candidate: String,
}

macro_rules! built_in_folder {
    ($version:literal, $folder:literal) => {
        Templates {
            version: $version,
            system: built_in!($folder, "system"),
            user: built_in!($folder, "user"),
            reply: built_in!($folder, "reply"),
            candidate: built_in!($folder, "candidate"),
        }
    };
}

impl Default for Templates {
    fn default() -> Self {
        built_in_folder!(2, "default")
    }
}

impl Templates {
    /// The names of the built-in templates.
    pub const NAMES: &'static [&'static str] =
        &["default", "unlisted", "options-first", "classic", "long-list"];

    /// The first release's default. Saved sidecars hold the hash of its files, and of those of
    /// `unlisted` and `options-first`: never change a byte of them.
    pub fn classic() -> Self {
        built_in_folder!(1, "classic")
    }

    /// What `jet-2b` was trained on, and other models cannot read: never change a byte of it.
    #[doc(hidden)]
    pub fn trained() -> Self {
        built_in_folder!(2, "jet-2b")
    }

    /// The templates to use instead for a long list under `Scoring::Auto`. Stored profiles depend
    /// on it.
    pub(super) fn for_long_lists(&self) -> Option<Self> {
        if *self != Self::trained() {
            return (*self == Self::default()).then(Self::long_list);
        }
        let system = built_in!("jet-2b-long-list", "system");
        Some(Self { system, user: built_in!("jet-2b-long-list", "user"), ..self.clone() })
    }

    /// The prompt whose hidden states are learned from, beside direct questions in these templates.
    /// A learned profile keeps its own copy.
    #[doc(hidden)]
    pub fn for_hidden_states(&self) -> Self {
        // It already lists no options when it is given none.
        if *self == Self::trained() {
            return self.clone();
        }
        let (user, reply) = (built_in!("hidden", "user"), built_in!("hidden", "reply"));
        Self { user, reply, ..Self::default() }
    }

    /// The default, but for choices of many options.
    fn long_list() -> Self {
        let default = Self::default();
        let user = format!(
            "{{% if type == \"choice\" and options | length > {LONGEST_SHORT_LIST} and not images %}}\
             {}{{% else %}}{}{{% endif %}}",
            include_str!("../../../../templates/long-list.tera"),
            default.user
        );
        Self { user, ..default }
    }

    /// Saved sidecars hold this: never change it.
    pub fn digest(&self) -> String {
        sha256_hex(serde_json::json!(self).to_string())
    }

    /// Each part's file name and source.
    pub(super) fn parts(&self) -> [(&'static str, &str); 4] {
        [
            ("system.tera", &self.system),
            ("user.tera", &self.user),
            ("reply.tera", &self.reply),
            ("candidate.tera", &self.candidate),
        ]
    }

    /// The built-in template of that name.
    pub fn builtin(name: &str) -> Option<Self> {
        let user = match name {
            "default" => return Some(Self::default()),
            "classic" => return Some(Self::classic()),
            "long-list" => return Some(Self::long_list()),
            "unlisted" => built_in!("unlisted", "user"),
            "options-first" => built_in!("options-first", "user"),
            _ => return None,
        };
        Some(Self { user, ..Self::classic() })
    }

    /// The template that a folder's `(file name, text)` pairs make. A part that is not among them
    /// is `classic`'s in version 1, and the default template's in version 2.
    pub fn from_files(files: &[(String, String)]) -> Result<Self, Error> {
        const PARTS: &str = "system.tera, user.tera, reply.tera or candidate.tera";
        let invalid = |message| Err(Error::new(ErrorCode::InvalidConfig, message));
        if !files.iter().any(|(name, _)| name.ends_with(".tera")) {
            return invalid(format!("no template here; expected {PARTS}"));
        }
        let files = files.iter().map(|(name, text)| (name, text.trim_start_matches('\u{feff}')));
        let (versions, parts): (Vec<_>, Vec<_>) = files.partition(|(name, _)| *name == "VERSION");
        let mut templates = match versions.first().map_or(Ok(1), |(_, text)| text.trim().parse()) {
            Ok(1) => Self::classic(),
            Ok(version) => Self { version, ..Self::default() },
            Err(_) => return invalid("VERSION must hold 1 or 2".into()),
        };
        for (name, text) in parts {
            let part = match name.as_str() {
                "system.tera" => &mut templates.system,
                "user.tera" => &mut templates.user,
                "reply.tera" => &mut templates.reply,
                "candidate.tera" => &mut templates.candidate,
                _ => {
                    return invalid(format!(
                        "{name} is not a part of a template; expected {PARTS}"
                    ));
                }
            };
            *part = text.to_owned();
        }
        Ok(templates)
    }

    pub(super) fn check_version(&self) -> Result<(), Error> {
        // The versions differ only in where a folder's missing parts come from.
        match self.version {
            1 | 2 => Ok(()),
            other => Err(failure!(
                InvalidConfig,
                "template format {other} is unknown to this Jet, which reads formats 1 and 2"
            )),
        }
    }
}
