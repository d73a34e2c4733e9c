//! The layout of a prompt: markup around the slots for its texts.

/// A prompt with its texts left out. It has one user slot, after at most one system slot.
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct Frame {
    /// These end where the answer starts or, with `close_reasoning`, inside a reasoning block.
    pub pieces: Vec<FramePiece>,
    pub close_reasoning: Option<ReasoningClose>,
}

/// One stretch of a [`Frame`].
#[derive(Clone, Debug, PartialEq, Eq)]
pub enum FramePiece {
    /// The template's own text, whose special tokens are meant as such. Never empty.
    Markup(String),
    System,
    User,
}

/// What stands between the reasoning and the answer.
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct ReasoningClose {
    /// What the model writes to stop reasoning. It may be several tokens.
    pub end_marker: String,
    /// The markup from there to the answer's first character. It may be empty.
    pub continuation: String,
}
