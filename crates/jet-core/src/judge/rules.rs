//! What a judge is told about its work.

use crate::{Error, Scoring, failure};

/// Called before each step, when the model is idle and the caller may use it for other work. True
/// abandons this work.
pub type ShouldStop<'a> = &'a dyn Fn() -> bool;

/// Fails if the work is to be abandoned.
pub fn check_stop(stop: ShouldStop) -> Result<(), Error> {
    if stop() { Err(failure!(InferenceFailed, "stopped before the answer")) } else { Ok(()) }
}

/// How a judge scores.
#[derive(Clone, Copy)]
pub struct Rules {
    pub scoring: Scoring,
    /// Score each candidate alone from an empty cache.
    pub reference: bool,
    /// Let `constrained` skip forks that lead to negligible weight.
    pub prune: bool,
    /// The most cells that the cache may grow to. Every task must fit in it.
    pub context_size: usize,
}
