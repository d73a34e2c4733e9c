//! What the ways of matching answers to rows have in common.

/// How the questions of saved answers may differ from those of the rows.
#[derive(Clone, Copy, PartialEq, Eq)]
pub enum Wording {
    Same,
    /// As when two wordings are compared.
    Any,
}

/// For each row, the place of its entry.
pub(super) type Places = Vec<Option<usize>>;
