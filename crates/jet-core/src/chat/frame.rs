//! The layout of a prompt: a chat template's markup around the slots for its texts.

/// Marks the system text's slot. It is letters and digits, so trimming and escaping leave it whole.
pub(super) const SYSTEM: &str = "JetSystem5c1e97";

/// A prompt with its texts left out. It has one user slot, after at most one system slot.
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct Frame {
    /// The markup before the user's text, with [`SYSTEM`] in any system slot.
    pub(super) head: String,
    /// It ends where the answer starts or, with `close_reasoning`, inside a reasoning block.
    pub(super) tail: String,
    pub close_reasoning: Option<ReasoningClose>,
}

impl Frame {
    pub(super) fn new(head: impl Into<String>, tail: impl Into<String>) -> Self {
        Self { head: head.into(), tail: tail.into(), close_reasoning: None }
    }

    pub(super) fn with_system_in_user_turn(&self) -> Self {
        Self::new(format!("{}{SYSTEM}\n\n", self.head), &self.tail)
    }

    /// The template's own text before the system text, before the user's text, and after that.
    pub fn markup(&self) -> [&str; 3] {
        let (before_system, before_user) = self.head.split_once(SYSTEM).unwrap_or(("", &self.head));
        [before_system, before_user, &self.tail]
    }
}

/// What stands between the reasoning and the answer.
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct ReasoningClose {
    /// What the model writes to stop reasoning. It may be several tokens.
    pub end_marker: String,
    /// The markup from there to the answer's first character. It may be empty.
    pub continuation: String,
}
