//! Typed decisions from a local chat model, without generating text.

mod config;

pub use config::{Backend, EngineConfig, Execution, KvCacheType, Thinking};
pub use jet_core::{
    Answer, Error, ErrorCode, Explanation, Provenance, Question, QuestionKind, Request, Response,
    ScoredCandidate, Scoring, Thought, ThoughtEnd, Usage,
};

/// How far a download or conversion has come.
#[derive(Debug, Clone, PartialEq, Eq)]
#[non_exhaustive]
pub struct Progress {
    /// What is being done, for a person.
    pub task: String,
    /// Bytes done.
    pub done: u64,
    /// Bytes in all, where known.
    pub total: Option<u64>,
}
#[cfg(feature = "vision")]
mod image_decoding;
