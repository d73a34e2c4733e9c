//! Jet's pure parts: requests, prompts, the planner and scoring.
//!
//! This crate is internal. Programs use `jet-engine`, which re-exports what is stable.

pub mod bisection;
pub mod chat;
mod conditions;
pub mod debias;
pub mod decision;
mod error;
mod fingerprint;
pub mod hash;
pub mod hidden;
mod image;
pub mod judge;
mod phrase;
pub mod plan;
pub mod profile;
pub mod prompt;
mod request;
mod response;
mod reworded;
pub mod scoring;
mod scoring_rule;
mod setting;
pub mod tags;
pub mod trained;
pub mod truncation;
mod wanted;
pub mod windows;
pub mod wire;

pub use conditions::{Conditions, Thinking};
pub use error::{Error, ErrorCode};
pub use fingerprint::Fingerprint;
pub use image::{Image, ImageLimits};
pub use phrase::Phrase;
pub use prompt::Templates;
pub use request::{Question, QuestionKind, Request};
pub use response::{
    Answer, AnsweredBy, Explanation, Provenance, Response, ScoredCandidate, Thought, ThoughtEnd,
    Usage,
};
pub use reworded::Reworded;
pub use scoring_rule::Scoring;
pub use setting::{Mention, Setting, Spelling};
pub use wanted::Wanted;

/// Property tests run the same cases every time.
#[cfg(test)]
fn seeded(cases: u32) -> proptest::test_runner::Config {
    let rng_seed = proptest::test_runner::RngSeed::Fixed(1);
    proptest::test_runner::Config {
        cases,
        rng_seed,
        failure_persistence: None,
        ..Default::default()
    }
}
