//! A judge's settings, and the callback that cancels its work.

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
    /// The model's tokens see those after them, so each prompt is evaluated alone too.
    pub is_bidirectional: bool,
    /// Let `constrained` skip forks that lead to negligible probability.
    pub prune: bool,
    /// The most cells that the cache may grow to. Every task must fit in it.
    pub context_size: usize,
    /// For LongRoPE, whose position factors llama.cpp picks by the cache's size: the most cells
    /// with the short factors. A task that fits never gets a larger cache, so its answer does not
    /// depend on what else is asked. Each change between short and long tasks empties the cache.
    pub short_context: Option<usize>,
}

impl Rules {
    /// The most cells of a cache in which a path of `longest` cells is evaluated.
    pub(super) fn most_cells(&self, longest: usize) -> usize {
        let short = self.short_context.filter(|&short| longest <= short);
        short.map_or(self.context_size, |short| short.min(self.context_size))
    }
}
