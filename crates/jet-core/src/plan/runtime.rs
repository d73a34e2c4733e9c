//! The interface between the planner and the model that runs its steps.

use std::sync::Arc;

use super::{ImagePart, NodeId, Picture, Read, Token};
use crate::Error;

/// The index of one of the runtime's sequences.
pub type Sequence = usize;

/// What a runtime can hold and do at once. Every count is at least one, and `sequences` two.
#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub struct Limits {
    /// Cells in the cache, shared by all sequences.
    pub cells: usize,
    pub sequences: usize,
    /// Tokens in one decode.
    pub batch_tokens: usize,
    /// Tokens with a reading in one decode.
    pub output_rows: usize,
    /// False for recurrent and hybrid models, whose state exists only at a sequence's end.
    pub can_roll_back: bool,
}

/// Tokens with their log-probabilities over the whole vocabulary.
pub type Reading = Vec<(Token, f32)>;

/// One token of a decode.
#[derive(Debug, Clone, PartialEq, Eq)]
pub struct Entry {
    pub node: NodeId,
    pub token: Token,
    pub position: usize,
    /// Every sequence that the token belongs to. Parents come before their children in a decode.
    pub sequences: Vec<Sequence>,
    pub read: Option<Read>,
}

/// One thing for a runtime to do.
#[derive(Debug, Clone, PartialEq, Eq)]
pub enum Step {
    /// Evaluate tokens in one batch.
    Decode(Vec<Entry>),
    /// Evaluate image embeddings at the end of a sequence.
    Image { node: NodeId, sequence: Sequence, position: usize, part: ImagePart },
    /// Let the empty sequence `to` share the positions of `from` before `end`.
    Fork { from: Sequence, to: Sequence, end: usize },
    /// Drop a sequence's positions from `end` on; zero empties it.
    Truncate { sequence: Sequence, end: usize },
    /// Push a copy of a sequence's recurrent state on a stack in host memory.
    Save { sequence: Sequence },
    /// Take a sequence back to the top of that stack, which was saved at position `end`.
    Restore { sequence: Sequence, end: usize },
    /// Pop that stack.
    Discard,
}

/// The layers whose hidden states a step keeps.
#[derive(Debug, Clone, Default, PartialEq, Eq)]
pub struct Taps {
    /// Counted from one, in rising order.
    pub layers: Vec<usize>,
    /// Whether passes end at the last of them. Nothing can be read from such a pass, and its cells
    /// are of no use to a deeper one.
    pub ends_pass: bool,
}

impl Taps {
    /// How many layers a pass runs, if not all.
    pub fn depth(&self) -> Option<usize> {
        self.layers.last().copied().filter(|_| self.ends_pass)
    }
}

/// A model that can run plans.
pub trait Runtime {
    /// Empties the cache and gives it room for at least `cells`. Returns the limits now in force.
    fn reset(&mut self, cells: usize) -> Result<Limits, Error>;

    /// Runs a step. A decode returns one reading for each entry that asks for one, in order.
    /// An image step's part belongs to one of `pictures`. After an error only `reset` may follow.
    fn run(&mut self, step: &Step, pictures: &[Arc<dyn Picture>]) -> Result<Vec<Reading>, Error>;

    /// Sets the taps of the steps that follow. False if a `reset` must come before those.
    fn set_taps(&mut self, taps: &Taps) -> bool;

    /// For each tapped layer, the states of the cells that the last step evaluated, end to end.
    fn take_hidden_states(&mut self) -> Vec<Vec<f32>>;
}
