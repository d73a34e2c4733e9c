//! One task's progress through the model.

use std::borrow::Cow;
use std::collections::HashSet;

use crate::plan::{NodeId, Symbol, Tree};
use crate::prompt::{Prompt, Task};

/// Full-vocabulary log-probabilities by candidate and token, as far as they have been read.
pub(super) type Known = Vec<Vec<Option<f64>>>;

/// A candidate's index and the index of one of its tokens.
pub(super) type Place = (usize, usize);

/// A task on its way through the model.
pub(super) struct Job<'a> {
    pub task: &'a Task,
    /// The task's prompt, with any reasoning and its closing.
    pub prompt: Cow<'a, Prompt>,
    pub known: Known,
    /// What the next pass reads.
    pub wanted: Vec<Place>,
}

impl<'a> Job<'a> {
    pub fn new(task: &'a Task, prompt: Cow<'a, Prompt>) -> Self {
        let known = task.candidates.iter().map(|c| vec![None; c.tokens.len()]).collect();
        Self { task, prompt, known, wanted: Vec::new() }
    }

    pub fn unknown(&self, candidates: std::ops::Range<usize>) -> Vec<Place> {
        let places = candidates.flat_map(|c| (0..self.known[c].len()).map(move |index| (c, index)));
        places.filter(|&(candidate, index)| self.known[candidate][index].is_none()).collect()
    }

    /// Puts the wanted places in the tree, and returns the node at which each will be read.
    pub fn ask(&mut self, tree: &mut Tree) -> Vec<NodeId> {
        if self.wanted.is_empty() {
            return Vec::new();
        }
        let candidates = &self.task.candidates;
        self.wanted
            .sort_by_key(|&(candidate, index)| (&candidates[candidate].tokens, candidate, index));
        let prompt = tree.extend(Tree::ROOT, self.prompt.symbols());
        let mut nodes = Vec::with_capacity(self.wanted.len());
        for places in self.wanted.chunk_by(|a, b| a.0 == b.0) {
            let tokens = &candidates[places[0].0].tokens;
            let (mut node, mut reached) = (prompt, 0);
            for &(_, index) in places {
                node = tree.extend(node, tokens[reached..index].iter().copied().map(Symbol::Token));
                reached = index;
                tree.ask(node, tokens[index]);
                nodes.push(node);
            }
        }
        nodes
    }

    /// The nodes of this job's own tree.
    pub fn tokens_needed(&self) -> usize {
        let mut tree = Tree::default();
        let mut nodes = HashSet::new();
        for (candidate, known) in self.task.candidates.iter().zip(&self.known) {
            let last_read = known.iter().rposition(Option::is_some).unwrap_or(0);
            let mut node = Tree::ROOT;
            for &token in &candidate.tokens[..last_read] {
                node = tree.extend(node, [Symbol::Token(token)]);
                nodes.insert(node);
            }
        }
        let was_read = self.known.iter().flatten().any(Option::is_some);
        if was_read { self.prompt.cells() + nodes.len() } else { 0 }
    }
}
