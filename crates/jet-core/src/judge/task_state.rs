//! One task's progress through the model.

use std::borrow::Cow;
use std::collections::HashSet;

use super::evaluator::Readings;
use super::logprobs::{Logprobs, Place};
use super::rules::Rules;
use super::thinking::{Reasoning, TOP_K, Thinker};
use super::{drafts, forks, shortlist};
use crate::plan::{NodeId, Symbol, Token, Tree};
use crate::prompt::{Prompt, Task};
use crate::{Error, Scoring, Thought};

/// Pruning takes a decode for each level of forks, which costs more than it saves if they are few.
const FEWEST_FORKS_TO_PRUNE: usize = 8;

/// A task on its way through the model.
pub(super) struct TaskState<'a> {
    pub task: &'a Task,
    /// The task's prompt, with any reasoning and its closing.
    pub prompt: Cow<'a, Prompt>,
    pub logprobs: Logprobs,
    /// What the next pass reads, unless the task is still reasoning.
    pub wanted: Vec<Place>,
    /// Whether it reads its forks a level at a time, and skips the least likely.
    prunes: bool,
    is_restored: bool,
    reasoning: Option<Reasoning<'a>>,
    /// The tokens that the last pass guessed the reasoning to go on with.
    draft: Vec<Token>,
    pub thought: Option<Thought>,
}

impl<'a> TaskState<'a> {
    /// With a thinker, the task's prompt must end in an open reasoning block.
    pub fn new(task: &'a Task, thinker: Option<&'a Thinker>) -> Self {
        let mut open = Self {
            task,
            prompt: Cow::Borrowed(&task.prompt),
            logprobs: task.candidates.iter().map(|c| vec![None; c.tokens.len()]).collect(),
            wanted: Vec::new(),
            prunes: false,
            is_restored: false,
            reasoning: thinker.map(|thinker| Reasoning::new(thinker, &task.prompt)),
            draft: Vec::new(),
            thought: None,
        };
        if let Some(thought) = open.reasoning.as_ref().and_then(Reasoning::end_if_out_of_budget) {
            open.close_reasoning(thought);
        }
        open
    }

    /// Takes the readings of an earlier run as final. Reading the forks that it pruned would give a
    /// repeated row different probabilities.
    pub fn restore(&mut self, logprobs: Logprobs) {
        (self.logprobs, self.is_restored) = (logprobs, true);
    }

    pub fn is_reasoning(&self) -> bool {
        self.reasoning.is_some()
    }

    /// The prompt, and any reasoning so far.
    pub fn path(&self) -> impl Iterator<Item = Symbol> {
        let body = self.reasoning.iter().flat_map(|reasoning| &reasoning.tokens);
        self.prompt.symbols().chain(body.copied().map(Symbol::Token))
    }

    /// The most cells that its longest path may come to.
    pub fn cells(&self) -> usize {
        let body = match (&self.reasoning, &self.thought) {
            (Some(reasoning), _) => reasoning.tokens.len() + reasoning.tokens_left(),
            (None, thought) => thought.as_ref().map_or(0, |thought| thought.tokens.len()),
        };
        self.task.cells() + body
    }

    /// Settles what the next pass reads. False if the task needs no further pass.
    pub fn choose_reads(&mut self, rules: &Rules) -> bool {
        self.wanted = match rules.scoring.rule(self.task.is_long_list) {
            _ if self.is_reasoning() => return true,
            // `Judge::complete_unshared` chooses the reads of the reference.
            _ if rules.reference => Vec::new(),
            _ if self.is_restored => Vec::new(),
            Scoring::Constrained => {
                let resolution = forks::resolve(&self.task.candidates, &self.logprobs);
                self.prunes |= rules.prune && resolution.open.len() >= FEWEST_FORKS_TO_PRUNE;
                let forks =
                    if self.prunes { resolution.worth_reading() } else { resolution.all_unread() };
                if forks.is_empty() && self.has_shortlist(rules) {
                    self.unread(shortlist::members(&self.task.candidates, &resolution.logprobs))
                } else {
                    forks
                }
            }
            _ => self.unread(0..self.logprobs.len()),
        };
        !self.wanted.is_empty()
    }

    /// Whether it comes back to its prompt for more reads, once it has chosen its first.
    pub fn reads_again(&self, rules: &Rules) -> bool {
        self.prunes || self.has_shortlist(rules)
    }

    pub fn has_shortlist(&self, rules: &Rules) -> bool {
        rules.scoring == Scoring::Auto && self.task.is_long_list
    }

    pub fn unread(&self, candidates: impl IntoIterator<Item = usize>) -> Vec<Place> {
        let places = candidates
            .into_iter()
            .flat_map(|c| (0..self.logprobs[c].len()).map(move |index| (c, index)));
        places.filter(|&(candidate, index)| self.logprobs[candidate][index].is_none()).collect()
    }

    /// Puts the task's next reads in the tree after `end`, the node of its path. Reasoning also
    /// guesses at most `draft_tokens` ahead. Returns the nodes for [`Self::record`].
    pub fn ask(&mut self, tree: &mut Tree, end: NodeId, draft_tokens: usize) -> Vec<NodeId> {
        tree.attach(&self.task.prompt.pictures);
        if let Some(readout) = &self.task.readout {
            return readout.ask(self.task, tree, end);
        }
        let Some(reasoning) = &self.reasoning else { return self.ask_places(tree, end) };
        let most = draft_tokens.min(reasoning.tokens_left() - 1);
        self.draft = drafts::guess(self.prompt.tail.iter(), &reasoning.tokens, most);
        let mut nodes = vec![end];
        for &token in &self.draft {
            nodes.push(tree.extend(nodes[nodes.len() - 1], [Symbol::Token(token)]));
        }
        nodes.iter().for_each(|&node| tree.ask_likeliest(node, TOP_K));
        nodes
    }

    /// Takes in what was read at the nodes that [`Self::ask`] returned.
    pub fn record(&mut self, readings: &Readings, nodes: &[NodeId]) -> Result<(), Error> {
        if let Some(readout) = &self.task.readout {
            let logprobs = readout.logprobs(self.task, readings, nodes)?;
            self.logprobs = logprobs.into_iter().map(|it| vec![Some(it)]).collect();
            return Ok(());
        }
        let Some(reasoning) = &mut self.reasoning else {
            for (&(candidate, index), &node) in self.wanted.iter().zip(nodes) {
                let token = self.task.candidates[candidate].tokens[index];
                self.logprobs[candidate][index] = Some(readings.logprob(node, token)?);
            }
            return Ok(());
        };
        // Each token is drawn as it would be with no draft. A right guess only saves a pass.
        for (index, &node) in nodes.iter().enumerate() {
            if let Some(thought) = reasoning.draw(readings.at(node))? {
                self.close_reasoning(thought);
                break;
            }
            if reasoning.tokens.last() != self.draft.get(index) {
                break;
            }
        }
        Ok(())
    }

    fn close_reasoning(&mut self, thought: Thought) {
        self.prompt.to_mut().tail.extend(&[&thought.tokens[..], &self.task.closing].concat());
        (self.reasoning, self.thought) = (None, Some(thought));
    }

    fn ask_places(&mut self, tree: &mut Tree, prompt: NodeId) -> Vec<NodeId> {
        let candidates = &self.task.candidates;
        self.wanted
            .sort_by_key(|&(candidate, index)| (&candidates[candidate].tokens, candidate, index));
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

    /// The nodes of this task's own tree.
    pub fn tokens_needed(&self) -> usize {
        let mut tree = Tree::default();
        let mut nodes = HashSet::new();
        for (candidate, read) in self.task.candidates.iter().zip(&self.logprobs) {
            let last_read = read.iter().rposition(Option::is_some).unwrap_or(0);
            let mut node = Tree::ROOT;
            for &token in &candidate.tokens[..last_read] {
                node = tree.extend(node, [Symbol::Token(token)]);
                nodes.insert(node);
            }
        }
        let was_read = self.logprobs.iter().flatten().any(Option::is_some);
        if was_read { self.prompt.cells() + self.task.second_cells() + nodes.len() } else { 0 }
    }
}
