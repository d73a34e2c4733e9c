//! Turns a tree of tokens into the steps that evaluate each node once.
//!
//! The planner is pure. It keeps a model of the runtime's KV cache, and emits steps as data within
//! the runtime's limits. Attention models, hybrid models and a shortage of sequences or context
//! differ only in those limits.
//!
//! It walks the leaves depth first. Each leaf gets a sequence that shares the longest prefix that
//! is cached or waiting in the open batch. A batch closes when it runs out of tokens, output rows,
//! sequences or cells. A few finished sequences stay cached for later trees, and the first to be
//! evicted is the one with the fewest tokens of its own for its age.
//!
//! The property tests run plans on a fake runtime: for any trees and limits, the readings must
//! equal those of unshared paths, and no node may be evaluated twice.

mod builder;
mod cache;
#[cfg(test)]
pub(crate) mod fake;
mod recurrent;
mod runtime;
mod symbol;
#[cfg(test)]
mod tests;
mod tree;

use builder::Builder;
use cache::Cache;
use recurrent::Checkpoints;
pub use runtime::{Entry, Limits, Reading, Runtime, Sequence, Step, Taps};
pub use symbol::{ImagePart, Picture, Symbol, Token};
use tree::Leaf;
pub use tree::{NodeId, Read, Tree};

/// Plans one tree after another, and remembers what each leaves in the cache.
#[derive(Debug)]
pub struct Planner {
    limits: Limits,
    cache: Cache,
}

impl Planner {
    /// A planner for a runtime whose cache is empty.
    pub fn new(limits: Limits) -> Self {
        Self { limits, cache: Cache::new(limits.sequences) }
    }

    pub fn limits(&self) -> Limits {
        self.limits
    }

    /// The steps that give every reading the tree asks for. They must all be run before the next
    /// plan. Each path from the root must fit in `limits.cells`.
    pub fn plan(&mut self, tree: &Tree) -> Vec<Step> {
        let mut builder = Builder::new(self.limits, &mut self.cache);
        let mut checkpoints = Checkpoints::default();
        let mut previous = None;
        tree.for_each_leaf(|leaf| {
            let sequence = if self.limits.can_roll_back {
                follow(&mut builder, leaf, previous)
            } else {
                checkpoints.follow(&mut builder, leaf, previous)
            };
            builder.cache.set_held(sequence, leaf.first_new(|node| node.hold) < leaf.len());
            previous = Some(sequence);
        });
        checkpoints.unwind(&mut builder, 0);
        builder.finish()
    }
}

/// Evaluates a leaf's path where any prefix of a sequence can be shared.
fn follow(builder: &mut Builder, leaf: &Leaf, previous: Option<Sequence>) -> Sequence {
    let reusable = leaf.first_new(|node| node.needs_pass());
    let cache = &*builder.cache;
    let is_resumed = |sequence| leaf.resumes && cache.awaits_resuming(sequence);
    let source = cache
        .common_prefixes(leaf, leaf.shared, reusable)
        .max_by_key(|&(it, length)| (length, is_resumed(it), cache.len(it) == length))
        .or(previous.map(|sequence| (sequence, leaf.shared)))
        .filter(|&(_, length)| length > 0);
    // What a held sequence has beyond its path is a rejected draft, which nothing else will want.
    if let Some((sequence, length)) = source.filter(|&(sequence, _)| is_resumed(sequence)) {
        builder.truncate(sequence, length);
    }
    let start = source.map_or(0, |(_, length)| length);
    builder.make_room(leaf.cells_from(start), source);
    let sequence = match source {
        Some((source, length)) if builder.cache.len(source) == length => source,
        _ => builder.branch(source),
    };
    builder.cache.touch(sequence);
    for depth in start..leaf.len() {
        builder.append(sequence, leaf, depth);
    }
    sequence
}
