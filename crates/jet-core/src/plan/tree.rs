//! The prefix tree of everything that a batch of requests sends through the model.
//!
//! ```text
//! chat markup ─ images ─ state ─┬─ question 1 ─┬─ "refund"
//!                               │              └─ "replace"
//!                               └─ question 2 ─── (Yes or No, read from its last token)
//! ```
//!
//! A candidate's last token needs no node, and only a node before a scored token needs logits.

use std::sync::Arc;

use super::{Picture, Symbol, Token};

/// What to read from the distribution after a token.
#[derive(Debug, Clone, PartialEq, Eq)]
pub enum Read {
    /// These tokens, in this order.
    Tokens(Vec<Token>),
    /// So many of the likeliest tokens, likeliest first.
    Likeliest(usize),
    /// Not the distribution, but the outputs of a decision model's head, each with its index.
    Head,
}

/// A place in a [`Tree`]: the path from the root to it.
#[derive(Debug, Clone, Copy, PartialEq, Eq, Hash)]
pub struct NodeId(usize);

#[derive(Debug)]
pub(super) struct Node {
    pub symbol: Symbol,
    pub read: Option<Read>,
    pub is_tapped: bool,
    pub keep: bool,
    pub hold: bool,
    children: Vec<NodeId>,
}

impl Node {
    fn new(symbol: Symbol) -> Self {
        Self {
            symbol,
            read: None,
            is_tapped: false,
            keep: false,
            hold: false,
            children: Vec::new(),
        }
    }

    /// Stands for the empty path; its symbol is never looked at.
    fn root() -> Self {
        Self::new(Symbol::Token(-1))
    }

    /// Whether its logits or hidden states are wanted. The cache holds neither.
    pub fn needs_pass(&self) -> bool {
        self.read.is_some() || self.is_tapped
    }

    pub fn is_branch(&self) -> bool {
        self.children.len() > 1
    }
}

/// Paths with their common prefixes merged. Every node in it gets evaluated or is found cached.
#[derive(Debug)]
pub struct Tree {
    nodes: Vec<Node>,
    /// The roots of the resumed paths, which are merged with no others.
    resumed: Vec<NodeId>,
    pictures: Vec<Arc<dyn Picture>>,
}

impl Default for Tree {
    fn default() -> Self {
        Self { nodes: vec![Node::root()], resumed: Vec::new(), pictures: Vec::new() }
    }
}

impl Tree {
    /// The empty path.
    pub const ROOT: NodeId = NodeId(0);

    /// The node that `symbols` lead to from `from`, added where it is missing.
    pub fn extend(&mut self, from: NodeId, symbols: impl IntoIterator<Item = Symbol>) -> NodeId {
        symbols.into_iter().fold(from, |parent, symbol| {
            let children = &self.nodes[parent.0].children;
            let known = children.iter().find(|child| self.nodes[child.0].symbol == symbol);
            known.copied().unwrap_or_else(|| {
                let child = NodeId(self.nodes.len());
                self.nodes.push(Node::new(symbol));
                self.nodes[parent.0].children.push(child);
                child
            })
        })
    }

    /// The nodes of a whole path from the root.
    pub fn path(&mut self, symbols: impl IntoIterator<Item = Symbol>) -> Vec<NodeId> {
        let step = |node: &mut NodeId, symbol| {
            *node = self.extend(*node, [symbol]);
            Some(*node)
        };
        symbols.into_iter().scan(Self::ROOT, step).collect()
    }

    /// Has `node` evaluated even if it is cached, for the sake of its hidden states.
    pub fn tap(&mut self, node: NodeId) {
        self.nodes[node.0].is_tapped = true;
    }

    /// Adds a path that goes on from one that the last tree held. It shares no node with others, so
    /// that a model which cannot go back to a branch point does not have to.
    pub fn resume(&mut self, symbols: impl IntoIterator<Item = Symbol>) -> NodeId {
        let root = NodeId(self.nodes.len());
        self.nodes.push(Node::root());
        self.resumed.push(root);
        self.extend(root, symbols)
    }

    /// Adds the pictures whose parts are on a path.
    pub fn attach(&mut self, pictures: &[Arc<dyn Picture>]) {
        self.pictures.extend_from_slice(pictures);
    }

    pub fn pictures(&self) -> &[Arc<dyn Picture>] {
        &self.pictures
    }

    /// Asks for the log-probability that `token` follows `node`, which must be a token.
    pub fn ask(&mut self, node: NodeId, token: Token) {
        match &mut self.nodes[node.0].read {
            Some(Read::Tokens(tokens)) if tokens.contains(&token) => {}
            Some(Read::Tokens(tokens)) => tokens.push(token),
            read => *read = Some(Read::Tokens(vec![token])),
        }
    }

    /// Asks for the `count` likeliest tokens after `node`, in place of any named ones.
    pub fn ask_likeliest(&mut self, node: NodeId, count: usize) {
        self.nodes[node.0].read = Some(Read::Likeliest(count));
    }

    pub fn ask_head(&mut self, node: NodeId) {
        self.nodes[node.0].read = Some(Read::Head);
    }

    /// Says that later trees will branch at `node`, for models that cannot go back to it.
    pub fn keep(&mut self, node: NodeId) {
        self.nodes[node.0].keep = true;
    }

    /// Says that the next tree will resume the path to `node`, so that it stays cached if it can.
    pub fn hold(&mut self, node: NodeId) {
        self.nodes[node.0].hold = true;
    }

    /// Visits the leaves depth first, so that each shares as much as it can with the one before.
    /// The resumed paths come first.
    pub(super) fn for_each_leaf(&self, mut visit: impl FnMut(&Leaf)) {
        for &root in self.resumed.iter().chain([&Self::ROOT]) {
            self.for_each_leaf_below(root, &mut visit);
        }
    }

    fn for_each_leaf_below(&self, root: NodeId, visit: &mut impl FnMut(&Leaf)) {
        let below = |node: NodeId, depth| {
            self.nodes[node.0].children.iter().rev().map(move |&child| (child, depth))
        };
        let mut leaf =
            Leaf { tree: self, path: Vec::new(), shared: 0, resumes: root != Self::ROOT };
        let mut waiting: Vec<(NodeId, usize)> = below(root, 0).collect();
        while let Some((node, depth)) = waiting.pop() {
            leaf.shared = leaf.shared.min(depth);
            leaf.path.truncate(depth);
            leaf.path.push(node);
            waiting.extend(below(node, depth + 1));
            if self.nodes[node.0].children.is_empty() {
                visit(&leaf);
                (leaf.shared, leaf.resumes) = (leaf.path.len(), false);
            }
        }
    }
}

/// The path from the root to one leaf.
pub(super) struct Leaf<'a> {
    tree: &'a Tree,
    pub path: Vec<NodeId>,
    /// How many nodes it has in common with the leaf before it. The rest are new.
    pub shared: usize,
    /// Whether it is the first leaf of a resumed path.
    pub resumes: bool,
}

impl Leaf<'_> {
    pub fn len(&self) -> usize {
        self.path.len()
    }

    pub fn node(&self, depth: usize) -> &Node {
        &self.tree.nodes[self.path[depth].0]
    }

    /// The depth of the first new node that matches, or the path's length.
    pub fn first_new(&self, matches: impl Fn(&Node) -> bool) -> usize {
        (self.shared..self.len()).find(|&depth| matches(self.node(depth))).unwrap_or(self.len())
    }

    pub fn cells_from(&self, start: usize) -> usize {
        (start..self.len()).map(|depth| self.node(depth).symbol.cells()).sum()
    }
}
