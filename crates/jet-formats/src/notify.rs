//! Where notes and warnings go.

use jet_core::{Phrase, Spelling};

use crate::notices::Notice;

#[derive(Clone, Debug)]
pub struct Notify(pub fn(Notice));

impl Default for Notify {
    fn default() -> Self {
        Self(drop)
    }
}

impl Notify {
    pub fn note(&self, note: Phrase) {
        self.0(Notice::Note(note));
    }

    pub fn warn(&self, warning: Phrase) {
        self.0(Notice::Warning(warning));
    }
}

impl Notice {
    #[doc(hidden)]
    pub fn log(self, spelling: Spelling) {
        match self {
            Self::Note(note) => tracing::info!("{}", note.spelled(spelling)),
            Self::Warning(warning) => tracing::warn!("{}", warning.spelled(spelling)),
        }
    }
}
