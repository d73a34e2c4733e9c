//! Telling the user how an input is read, without repeating it for every row.

use jet_core::Phrase;

/// Something that the user should know about how the input is read.
#[derive(Clone, Debug)]
pub enum Notice {
    Note(Phrase),
    /// About a guess that may be wrong.
    Warning(Phrase),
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
}

pub(crate) struct Notices {
    notify: fn(Notice),
    raised: Vec<Topic>,
}

impl Notices {
    pub fn new(notify: fn(Notice)) -> Self {
        Self { notify, raised: Vec::new() }
    }

    pub fn note(&self, note: Phrase) {
        (self.notify)(Notice::Note(note));
    }

    pub fn warn(&self, warning: Phrase) {
        (self.notify)(Notice::Warning(warning));
    }

    pub fn warn_once(&mut self, topic: Topic, warning: impl FnOnce() -> Phrase) {
        if self.is_new(topic) {
            self.warn(warning());
        }
    }

    /// True only the first time.
    pub fn is_new(&mut self, topic: Topic) -> bool {
        let is_new = !self.raised.contains(&topic);
        self.raised.extend(is_new.then_some(topic));
        is_new
    }
}
