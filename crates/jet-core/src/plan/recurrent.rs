//! Walks a tree for models whose state exists only at the end of a sequence.
//!
//! Such a model cannot go back to a branch point, so its state is set aside on the way down: in a
//! spare sequence while there is one, and otherwise in host memory. Either way no node is evaluated
//! twice, even with two sequences.

use super::{Builder, Leaf, Sequence, Step};

/// The shortest stretch of tokens for which an extra decode and a kept state pay off.
const SHORTEST_LEARNED_PREFIX: usize = 8;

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
        let (sequence, learned) = match (self.0.last(), previous) {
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
                } else if node.keep || length == learned {
                    park(builder, sequence);
                }
            }
        }
        sequence
    }

    /// Lets go of the checkpoints that lie deeper than `length`. Parked ones stay cached.
    pub fn unwind(&mut self, builder: &mut Builder, length: usize) {
        while let Some(checkpoint) = self.0.pop_if(|checkpoint| checkpoint.length > length) {
            match checkpoint.sequence {
                Some(sequence) => builder.pinned.retain(|&pinned| pinned != sequence),
                None => builder.emit(Step::Discard),
            }
        }
    }

    fn push(&mut self, builder: &mut Builder, working: Sequence) {
        let sequence = park(builder, working);
        match sequence {
            Some(parked) => builder.pinned.push(parked),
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
fn park(builder: &mut Builder, working: Sequence) -> Option<Sequence> {
    let cache = &*builder.cache;
    let length = cache.len(working);
    let twin = cache.occupied().find(|&other| {
        other != working && cache.len(other) == length && cache.is_ancestor(other, working)
    });
    if twin.is_some() {
        return twin;
    }
    let parked =
        builder.vacate(|cache, other| cache.is_ancestor(other, working) || cache.is_held(other))?;
    builder.flush();
    builder.fork(working, parked, length);
    builder.cache.mark_checkpoint(parked);
    Some(parked)
}

/// A sequence that stands at the branch point between the previous leaf and this one.
fn resume(builder: &mut Builder, leaf: &Leaf, from: &Checkpoint, previous: Sequence) -> Sequence {
    let cells = leaf.cells_from(from.length);
    if let Some(parked) = from.sequence {
        builder.make_room(cells, Some((parked, from.length)));
        return builder.branch(Some((parked, from.length)));
    }
    // The previous leaf descends from the saved state, so it still holds its attention cells.
    builder.flush();
    let end = builder.cache.position(previous, from.length);
    builder.emit(Step::Restore { sequence: previous, end });
    builder.cache.truncate(previous, from.length);
    builder.make_room(cells, Some((previous, from.length)));
    previous
}

/// A sequence at the deepest cached state on the leaf's path. Also returns the length at which an
/// earlier path parted from this one, if a state there would have saved work, and otherwise zero.
fn start_from_cache(builder: &mut Builder, leaf: &Leaf) -> (Sequence, usize) {
    let reusable =
        leaf.first_new(|node| node.needs_pass()).min(leaf.first_new(|node| node.is_branch()) + 1);
    let cache = &*builder.cache;
    let matches: Vec<_> = cache.common_prefixes(leaf, 0, reusable).collect();
    let whole = matches.iter().copied().filter(|&(other, length)| cache.len(other) == length);
    let source = whole.max_by_key(|&(other, length)| (length, !cache.is_checkpoint(other)));
    let start = source.map_or(0, |(_, length)| length);
    let parted = matches.iter().map(|&(_, length)| length).max().unwrap_or(0);
    let learned = if parted >= start + SHORTEST_LEARNED_PREFIX { parted } else { 0 };

    builder.make_room(leaf.cells_from(start), source);
    let sequence = match source {
        Some((source, _)) if !builder.cache.is_checkpoint(source) => source,
        Some((checkpoint, _)) => {
            builder.cache.touch(checkpoint);
            builder.branch(source)
        }
        None => builder.branch(None),
    };
    (sequence, learned)
}
