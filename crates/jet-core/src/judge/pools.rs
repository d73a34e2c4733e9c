//! Pools hidden states as their passes end, so that a long state's are never all held.

use std::collections::HashMap;

use indexmap::IndexMap;

use crate::hidden::{Feature, Pooling};
use crate::plan::{NodeId, Taps, Tree};
use crate::prompt::HiddenTask;

/// The first and last node of a stretch of path, and what is read there.
type Place = (NodeId, NodeId, Feature);

/// The vectors that one tree gives. Questions about one state share theirs.
#[derive(Default)]
pub(super) struct Pools {
    pools: IndexMap<Place, Pool>,
    /// The pools that each tapped node goes into.
    of_node: HashMap<NodeId, Vec<usize>>,
    /// For each task, the pool of each of its features.
    of_task: Vec<Vec<usize>>,
}

#[derive(Default)]
struct Pool {
    /// The means or the extremes so far.
    values: Vec<f32>,
    cells: usize,
}

impl Pools {
    /// Puts the tasks' prompts in the tree.
    pub fn tap(tree: &mut Tree, tasks: &[&HiddenTask]) -> Self {
        let mut this = Self::default();
        for hidden in tasks {
            let prompt = &hidden.task.prompt;
            tree.attach(&prompt.pictures);
            let path = tree.path(prompt.symbols());
            let pools = hidden
                .features
                .iter()
                .map(|&feature| this.pool(tree, &path[hidden.span(feature.pooling)], feature));
            let pools = pools.collect();
            this.of_task.push(pools);
        }
        this
    }

    fn pool(&mut self, tree: &mut Tree, nodes: &[NodeId], feature: Feature) -> usize {
        let place = (nodes[0], nodes[nodes.len() - 1], feature);
        self.pools.get_index_of(&place).unwrap_or_else(|| {
            let (index, _) = self.pools.insert_full(place, Pool::default());
            for &node in nodes {
                tree.tap(node);
                self.of_node.entry(node).or_default().push(index);
            }
            index
        })
    }

    /// With `ends_pass`, nothing but hidden states is wanted of the tree.
    pub fn taps(&self, ends_pass: bool) -> Taps {
        let mut layers: Vec<_> = self.pools.keys().map(|(_, _, feature)| feature.layer).collect();
        layers.sort_unstable();
        layers.dedup();
        Taps { layers, ends_pass }
    }

    /// Takes in a step's states: for each of `layers`, a row for each of `cells`.
    pub fn record(&mut self, cells: &[NodeId], layers: &[usize], states: &[Vec<f32>]) {
        for (&layer, states) in layers.iter().zip(states) {
            for (node, row) in cells.iter().zip(states.chunks_exact(states.len() / cells.len())) {
                let Some(pools) = self.of_node.get(node) else { continue };
                // RMS-normalised, since a few tokens have a hundred times the norm of the rest.
                let square = row.iter().map(|value| value * value).sum::<f32>() / row.len() as f32;
                let scale = (square + f32::MIN_POSITIVE).sqrt().recip();
                for &index in pools {
                    if let Some(((_, _, feature), pool)) = self.pools.get_index_mut(index)
                        && feature.layer == layer
                    {
                        pool.add(feature.pooling, row.iter().map(|value| value * scale));
                    }
                }
            }
        }
    }

    /// For each task, a vector for each of its features.
    pub fn finish(self) -> Vec<Vec<Vec<f32>>> {
        let vector = |&index: &usize| self.pools[index].values.clone();
        self.of_task.iter().map(|pools| pools.iter().map(vector).collect()).collect()
    }
}

impl Pool {
    fn add(&mut self, pooling: Pooling, row: impl Iterator<Item = f32>) {
        self.cells += 1;
        if self.cells == 1 {
            return self.values.extend(row);
        }
        let share = (self.cells as f32).recip();
        for (value, new) in self.values.iter_mut().zip(row) {
            *value = match pooling {
                Pooling::StateMax => value.max(new),
                Pooling::StateMin => value.min(new),
                _ => *value + share * (new - *value),
            };
        }
    }
}
