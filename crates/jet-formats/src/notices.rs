//! Telling the user what they should know, without repeating it for every row.

use std::sync::Arc;

use jet_core::{Phrase, Spelling};

/// Something that the user should know. `to_string` on its `Phrase` gives the words.
#[derive(Clone, Debug)]
pub enum Notice {
    Note(Phrase),
    /// About a guess that may be wrong, or a row that is left out.
    Warning(Phrase),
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

/// Where notices go.
#[derive(Clone)]
pub struct Notify(pub Arc<dyn Fn(Notice) + Send + Sync>);

impl Notify {
    pub fn note(&self, note: impl Into<Phrase>) {
        self.0(Notice::Note(note.into()));
    }

    pub fn warn(&self, warning: impl Into<Phrase>) {
        self.0(Notice::Warning(warning.into()));
    }
}

#[derive(Clone, Copy, PartialEq, Eq)]
pub(crate) enum Topic {
    DamagedText,
    StrayQuotes,
    RepeatedKey,
    NoLabels,
    SharedExpected,
    NumberAsIndex,
    JudgedTwice,
    LikelyLabels,
    HiddenFields,
    BlankTags,
    CutCell,
    NestedLabels,
}

pub(crate) struct Notices {
    pub notify: Notify,
    raised: Vec<Topic>,
}

impl Notices {
    pub fn new(notify: &Notify) -> Self {
        Self { notify: notify.clone(), raised: Vec::new() }
    }

    pub fn warn_once(&mut self, topic: Topic, warning: impl FnOnce() -> Phrase) {
        if self.is_new(topic) {
            self.notify.warn(warning());
        }
    }

    /// True only the first time.
    pub fn is_new(&mut self, topic: Topic) -> bool {
        let is_new = !self.raised.contains(&topic);
        self.raised.extend(is_new.then_some(topic));
        is_new
    }
}
