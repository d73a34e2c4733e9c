//! The decisions that are fitted together.

use crate::decision::{Decision, RawScores};

pub(super) type Group<'a> = Vec<(&'a Decision, &'a RawScores)>;

/// Gives the same number for the decisions of rows that are copies of each other.
pub(super) type GroupOf<'a> = &'a dyn Fn(&Decision) -> usize;

pub(super) fn answers(group: &Group) -> usize {
    group.iter().filter(|(decision, _)| decision.begins_answer()).count()
}

pub(super) fn labels(group: &Group) -> usize {
    group
        .iter()
        .filter(|(decision, _)| decision.begins_answer() && decision.label.is_some())
        .count()
}
