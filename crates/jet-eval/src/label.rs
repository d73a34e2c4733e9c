//! The right answer to one question.

/// It counts in the order of the question's keys.
#[derive(Debug, Clone, PartialEq, Eq)]
pub(crate) enum Label {
    Position(usize),
    /// Whether each applies.
    Tags(Vec<bool>),
}

impl Label {
    /// Whether the candidate at this position is right.
    pub fn has(&self, position: usize) -> bool {
        match self {
            Self::Position(right) => *right == position,
            Self::Tags(applies) => applies[position],
        }
    }
}
