//! Turns the nodes of a graph into steps, as the scheduler shows them one after another.
//!
//! The scheduler shows all the nodes up to a pause before it runs any, so a later node can still
//! change an earlier step. It never says which node is the last, so the plan is right after each.

use jet_kernels::Format;
use llama_cpp_sys_2 as sys;

use super::attention::Attention;
use super::cast::Cast;
use super::cell_ages::CellAges;
use super::chain::Chain;
use super::product::Product;
use super::rotations::Rotations;
use super::step::Step;
use super::tensor::Tensor;
use super::unread_rows::UnreadRows;

#[derive(Default)]
pub(super) struct Plan {
    /// Each with the node at which it runs, which is the last of those that it stands for.
    pub steps: Vec<(Tensor, Step)>,
    pub unread_rows: UnreadRows,
    /// Whether the last node that computes anything belongs to the last step.
    is_open: bool,
    /// The input that the last product leaves rounded, and the weights' format.
    rounded: Option<(Tensor, Format)>,
    /// Links whose outputs no node has read from memory so far, each with its step.
    unread_links: Vec<(Tensor, usize)>,
    rotations: Rotations,
}

/// What becomes of a node.
pub(super) enum Verdict {
    Left,
    /// It runs the last step. That step may have taken over from an earlier node.
    Taken {
        instead_of: Option<Tensor>,
    },
}

impl Plan {
    pub fn add(&mut self, node: Tensor, ages: &CellAges) -> Verdict {
        let views =
            [sys::GGML_OP_VIEW, sys::GGML_OP_RESHAPE, sys::GGML_OP_PERMUTE, sys::GGML_OP_TRANSPOSE];
        if views.contains(&node.operation()) {
            return Verdict::Left;
        }
        self.unread_rows.see(node, &self.steps);
        if node.count() == 0 {
            return Verdict::Left;
        }
        let mut read: Vec<_> = node.sources().collect();
        let mut instead_of = None;
        let step = if let Some(mut product) = Product::of(node) {
            let input = (product.input.tensor, product.format);
            // Weights that a node computes might come from the chain itself.
            let has_given_weights = product.weights.owner().operation() == sys::GGML_OP_NONE;
            if self.rounded.replace(input) == Some(input) {
                product.chain = None;
                read.remove(1);
            } else if let Some((last, chain)) =
                self.reopen(|chain| has_given_weights && chain.ends_in(&product.input))
            {
                (instead_of, product.chain) = (Some(last), Some(chain));
                read.remove(1);
            }
            Some(Step::Product(product))
        } else if let Some(mut next) = Chain::of(node, &mut self.rotations) {
            if let Some((last, mut chain)) = self.reopen(|chain| chain.leads_to(&next)) {
                read = Vec::from_iter(next.links[0].other());
                chain.links.append(&mut next.links);
                (instead_of, next) = (Some(last), chain);
            }
            Some(Step::Chain(next))
        } else {
            Attention::of(node, ages)
                .map(Step::Attention)
                .or_else(|| Cast::of(node).map(Step::Cast))
        };

        self.is_open = step.is_some();
        let is_link = matches!(step, Some(Step::Chain(_)));
        self.steps.extend(step.map(|step| (node, step)));
        self.unread_links.retain(|(link, _)| read.iter().all(|tensor| tensor.owner() != *link));
        self.overwrite(node);
        if is_link {
            self.unread_links.push((node, self.steps.len() - 1));
        }
        if self.is_open { Verdict::Taken { instead_of } } else { Verdict::Left }
    }

    /// Takes the last step back, if it is a chain that has not been interrupted and that `suits`.
    fn reopen(&mut self, suits: impl FnOnce(&Chain) -> bool) -> Option<(Tensor, Chain)> {
        let is_open = self.is_open;
        let last = self
            .steps
            .pop_if(|(_, step)| is_open && matches!(step, Step::Chain(chain) if suits(chain)));
        let (node, Step::Chain(chain)) = last? else { return None };
        Some((node, chain))
    }

    /// ggml gives a node only memory that no later node reads. So a link's output that is unread
    /// by then need never be stored.
    fn overwrite(&mut self, node: Tensor) {
        self.rounded.take_if(|(input, _)| input.overlaps(node));
        for (unread, step) in self.unread_links.extract_if(.., |(link, _)| link.overlaps(node)) {
            let links = self.steps[step].1.chain_mut().into_iter().flat_map(|it| &mut it.links);
            links
                .filter(|link| link.output.tensor == unread)
                .for_each(|link| link.is_stored = false);
        }
    }
}
