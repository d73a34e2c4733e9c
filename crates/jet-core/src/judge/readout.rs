//! Asks for what a decision model's [`Readout`] needs, and makes log-probabilities of it.

use super::evaluator::{LOWEST_LOGPROB, Readings, not_a_number};
use crate::Error;
use crate::plan::{NodeId, Token, Tree};
use crate::prompt::{Readout, Scores, Task};
use crate::scoring::{mean_level, softmax};

impl Readout {
    /// Puts the task's reads in the tree, where its prompt ends at `end`, and returns their nodes.
    pub(super) fn ask(&self, task: &Task, tree: &mut Tree, end: NodeId) -> Vec<NodeId> {
        let heads = |tree: &mut Tree, places: &[usize], more: Option<NodeId>| {
            let path = tree.path(task.prompt.symbols());
            let nodes: Vec<_> = places.iter().map(|&place| path[place]).chain(more).collect();
            nodes.iter().for_each(|&node| tree.ask_head(node));
            nodes
        };
        let ends = match &self.scores {
            Scores::Pointer(places) => return heads(tree, places, Some(end)),
            Scores::Marked { places, .. } => return heads(tree, places, None),
            Scores::BothOrders(reversed) => vec![end, tree.extend(Tree::ROOT, reversed.symbols())],
            Scores::Labels | Scores::Ratings(_) => vec![end],
        };
        for label in self.labels(task) {
            ends.iter().for_each(|&end| tree.ask(end, label));
        }
        ends
    }

    /// The log-probability of each candidate, from the readings at those nodes.
    pub(super) fn logprobs(
        &self,
        task: &Task,
        readings: &Readings,
        nodes: &[NodeId],
    ) -> Result<Vec<f64>, Error> {
        let tempered = |scores: Vec<f64>| {
            let scaled: Vec<_> = scores.iter().map(|score| score / self.temperature).collect();
            scaled
                .iter()
                .all(|it| it.is_finite())
                .then(|| softmax(&scaled))
                .ok_or_else(not_a_number)
        };
        let of_labels = |node| {
            let labels = self.labels(task).into_iter();
            tempered(labels.map(|label| readings.logprob(node, label)).collect::<Result<_, _>>()?)
        };
        let outputs = |node| readings.at(node).iter().map(|&(_, value)| f64::from(value));
        let probabilities = match &self.scores {
            Scores::Labels => of_labels(nodes[0])?,
            Scores::BothOrders(_) => {
                let both =
                    of_labels(nodes[0])?.into_iter().zip(of_labels(nodes[1])?.into_iter().rev());
                both.map(|(forwards, backwards)| (forwards + backwards) / 2.0).collect()
            }
            Scores::Ratings(labels) => {
                let yes = mean_level(&of_labels(nodes[0])?) / (labels.len() - 1) as f64;
                vec![yes, 1.0 - yes]
            }
            Scores::Pointer(places) => {
                // The first half of a token's outputs is its query, and the second its key.
                let (options, last) = (&nodes[..places.len()], nodes[places.len()]);
                let width = outputs(last).len() / 2;
                let score = |&option: &NodeId| {
                    let pairs = outputs(last).zip(outputs(option).skip(width));
                    pairs.map(|(query, key)| query * key).sum::<f64>() / (width as f64).sqrt()
                };
                tempered(options.iter().map(score).collect())?
            }
            Scores::Marked { output, .. } => {
                let score = |&node: &NodeId| outputs(node).nth(*output).unwrap_or(f64::NAN);
                tempered(nodes.iter().map(score).collect())?
            }
        };
        Ok(probabilities.into_iter().map(|it| it.ln().max(LOWEST_LOGPROB)).collect())
    }

    fn labels(&self, task: &Task) -> Vec<Token> {
        match &self.scores {
            Scores::Ratings(labels) => labels.clone(),
            _ => task.candidates.iter().map(|candidate| candidate.tokens[0]).collect(),
        }
    }
}
