//! Text for a person, in which settings stay data until a front end spells them.

use crate::setting::{Mention, Setting, Spelling};

/// Words and settings in a row. [`phrase!`](crate::phrase) builds one.
#[derive(Debug, Clone, Default, PartialEq, Eq)]
pub struct Phrase(Vec<Part>);

#[derive(Debug, Clone, PartialEq, Eq)]
enum Part {
    Words(String),
    Setting(Mention),
}

/// Joins its arguments into a [`Phrase`]. A literal is a format string, so `"{name}"` is filled in.
#[macro_export]
macro_rules! phrase {
    (@part $words:literal) => { format!($words) };
    (@part $other:expr) => { $other };
    ($($part:expr),+ $(,)?) => {
        $crate::Phrase::default()$(.then($crate::phrase!(@part $part)))+
    };
}

impl Phrase {
    #[must_use]
    pub fn then(mut self, more: impl Into<Self>) -> Self {
        self.0.extend(more.into().0);
        self
    }

    pub fn spelled(&self, spelling: Spelling) -> String {
        let spell = |part: &Part| match part {
            Part::Words(words) => words.clone(),
            Part::Setting(mention) => spelling(mention),
        };
        self.0.iter().map(spell).collect()
    }

    pub(crate) fn first_setting(&self) -> Option<Setting> {
        self.0.iter().find_map(|part| match part {
            Part::Words(_) => None,
            Part::Setting(mention) => Some(mention.setting),
        })
    }
}

/// Names settings as Rust callers know them.
impl std::fmt::Display for Phrase {
    fn fmt(&self, formatter: &mut std::fmt::Formatter<'_>) -> std::fmt::Result {
        formatter.write_str(&self.spelled(Mention::as_field))
    }
}

impl Setting {
    /// The start of an error about the file that it names.
    pub fn cannot_use(self, path: &std::path::Path) -> Phrase {
        Phrase::from("cannot use ").then(self.set_to(path.display()))
    }
}

impl From<String> for Phrase {
    fn from(words: String) -> Self {
        Self(vec![Part::Words(words)])
    }
}

impl From<&str> for Phrase {
    fn from(words: &str) -> Self {
        words.to_owned().into()
    }
}

impl From<Mention> for Phrase {
    fn from(mention: Mention) -> Self {
        Self(vec![Part::Setting(mention)])
    }
}

impl From<Setting> for Phrase {
    fn from(setting: Setting) -> Self {
        Mention { setting, value: None }.into()
    }
}
