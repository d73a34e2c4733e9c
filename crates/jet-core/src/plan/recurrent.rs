//! Walks a tree for models whose state exists only at the end of a sequence.
//!
//! Such a model cannot go back to a branch point, so its state is set aside on the way down: in a
//! spare sequence while there is one, and otherwise in host memory. Either way no node is evaluated
//! twice, even with two sequences.

use super::{Builder, Leaf, Sequence, Step};

/// The shortest stretch of tokens for which an extra decode and a kept state pay off.
const SHORTEST_KEPT_PREFIX: usize = 8;

/// The states at the branch points above the current leaf, shallowest first.
#[derive(Default)]
pub(super) struct Checkpoints(Vec<Checkpoint>);

struct Checkpoint {
    length: usize,
    /// The pinned sequence that holds the state, or none if it was saved to the host.
    sequence: Option<Sequence>,
}

impl Checkpoints {
    /// Evaluates a leaf's path, and returns the sequence that holds it.
    pub fn follow(
        &mut self,
        builder: &mut Builder,
        leaf: &Leaf,
        previous: Option<Sequence>,
    ) -> Sequence {
        self.unwind(builder, leaf.shared);
        let (sequence, common_prefix) = match (self.0.last(), previous) {
            (Some(checkpoint), Some(previous)) => (resume(builder, leaf, checkpoint, previous), 0),
            _ => start_from_cache(builder, leaf),
        };
        builder.cache.touch(sequence);
        let start = builder.cache.len(sequence);
        for length in start..=leaf.len() {
            if length > start {
                builder.append(sequence, leaf, length - 1);
            }
            if length > leaf.shared {
                let node = leaf.node(length - 1);
                if node.is_branch() {
                    self.push(builder, sequence);
                } else if node.keep || length == common_prefix {
                    set_aside(builder, sequence);
                }
            }
        }
        sequence
    }

    /// Lets go of the checkpoints that lie deeper than `length`. Those in a sequence stay cached.
    pub fn unwind(&mut self, builder: &mut Builder, length: usize) {
        while let Some(checkpoint) = self.0.pop_if(|checkpoint| checkpoint.length > length) {
            match checkpoint.sequence {
                Some(sequence) => builder.pinned.retain(|&pinned| pinned != sequence),
                None => builder.emit(Step::Discard),
            }
        }
    }

    fn push(&mut self, builder: &mut Builder, working: Sequence) {
        let sequence = set_aside(builder, working);
        match sequence {
            Some(copy) => builder.pinned.push(copy),
            None => {
                builder.flush();
                builder.emit(Step::Save { sequence: working });
            }
        }
        self.0.push(Checkpoint { length: builder.cache.len(working), sequence });
    }
}

/// Keeps the working sequence's present state in another, unless that would displace a state that
/// this path descends from, or a held one.
fn set_aside(builder: &mut Builder, working: Sequence) -> Option<Sequence> {
    let cache = &*builder.cache;
    let length = cache.len(working);
    let same_state = cache.occupied().find(|&other| {
        other != working && cache.len(other) == length && cache.is_ancestor(other, working)
    });
    if same_state.is_some() {
        return same_state;
    }
    let copy = builder
        .acquire(|cache, other| cache.is_ancestor(other, working) || cache.is_held(other))?;
    builder.flush();
    builder.fork(working, copy, length);
    builder.cache.mark_checkpoint(copy);
    Some(copy)
}

/// A sequence that stands at the branch point between the previous leaf and this one.
fn resume(builder: &mut Builder, leaf: &Leaf, from: &Checkpoint, previous: Sequence) -> Sequence {
    let cells = leaf.cells_from(from.length);
    if let Some(copy) = from.sequence {
        builder.make_room(cells, Some((copy, from.length)));
        return builder.branch(Some((copy, from.length)));
    }
    // The previous leaf descends from the saved state, so it still holds its attention cells.
    builder.flush();
    let end = builder.cache.position(previous, from.length);
    builder.emit(Step::Restore { sequence: previous, end });
    builder.cache.truncate(previous, from.length);
    builder.make_room(cells, Some((previous, from.length)));
    previous
}

/// A sequence at the deepest cached state on the leaf's path. Also returns the length of the
/// prefix that this path has in common with an earlier one, if a state there would have saved work,
/// and otherwise zero. So a prefix that two requests turn out to share is kept for the third.
fn start_from_cache(builder: &mut Builder, leaf: &Leaf) -> (Sequence, usize) {
    let reusable =
        leaf.first_new(|node| node.needs_pass()).min(leaf.first_new(|node| node.is_branch()) + 1);
    let cache = &*builder.cache;
    let matches: Vec<_> = cache.common_prefixes(leaf, 0, reusable).collect();
    let whole = matches.iter().copied().filter(|&(other, length)| cache.len(other) == length);
    let source = whole.max_by_key(|&(other, length)| (length, !cache.is_checkpoint(other)));
    let start = source.map_or(0, |(_, length)| length);
    let longest_match = matches.iter().map(|&(_, length)| length).max().unwrap_or(0);
    let common_prefix =
        if longest_match >= start + SHORTEST_KEPT_PREFIX { longest_match } else { 0 };

    builder.make_room(leaf.cells_from(start), source);
    let sequence = match source {
        Some((source, _)) if !builder.cache.is_checkpoint(source) => source,
        Some((checkpoint, _)) => {
            builder.cache.touch(checkpoint);
            builder.branch(source)
        }
        None => builder.branch(None),
    };
    (sequence, common_prefix)
}
