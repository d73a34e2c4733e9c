//! What every format is read into.

use jet_core::wire::{Envelope, Rejected};

/// One request of the input, or what stood in its place.
#[derive(Debug, Clone, PartialEq)]
pub struct Row {
    /// The line that it starts on, from 1.
    pub line: u64,
    /// An error's message already starts with the line's number.
    pub content: Result<Envelope, Rejected>,
    /// The input as it was, one cell for each name in the input's header.
    pub cells: Vec<String>,
}
