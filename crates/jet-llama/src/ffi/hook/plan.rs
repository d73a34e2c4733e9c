//! Turns the nodes of a graph into steps, as the scheduler shows them one after another.
//!
//! The scheduler shows all the nodes up to a pause before it runs any, so a later node can still
//! change an earlier step. It never says which node is the last, so the plan is right after each.

use jet_kernels::Format;
use llama_cpp_sys_2 as sys;

use super::attention::Attention;
use super::cast::Cast;
use super::concat::Concat;
use super::fusion::Fusion;
use super::output_rows::OutputRows;
use super::product::Product;
use super::recurrent::Recurrent;
use super::rope::RopeTables;
use super::step::Step;
use super::stock::Stock;
use super::tensor::Tensor;
use super::write_order::WriteOrder;

#[derive(Default)]
pub(super) struct Plan {
    /// Each with the node at which it runs, which is the last of those that it stands for.
    pub steps: Vec<(Tensor, Step)>,
    pub output_rows: OutputRows,
    /// Whether the last node that computes anything belongs to the last step.
    is_open: bool,
    /// The last product's input and format. Another product of both reuses its quantised rows.
    quantised: Option<(Tensor, Format)>,
    /// Fused operations whose outputs no node has read from memory so far, each with its step.
    unread_outputs: Vec<(Tensor, usize)>,
    rope_tables: RopeTables,
}

/// Whose kernel runs a node.
pub(super) enum Assignment {
    Ggml,
    /// It runs the plan's last step, which may also do the work of an earlier node.
    Jet {
        instead_of: Option<Tensor>,
    },
}

impl Plan {
    pub fn add(&mut self, node: Tensor, write_order: &WriteOrder) -> Assignment {
        let views =
            [sys::GGML_OP_VIEW, sys::GGML_OP_RESHAPE, sys::GGML_OP_PERMUTE, sys::GGML_OP_TRANSPOSE];
        if views.contains(&node.operation()) {
            return Assignment::Ggml;
        }
        self.output_rows.see(node);
        if node.count() == 0 {
            return Assignment::Ggml;
        }
        let mut read: Vec<_> = node.sources().collect();
        let mut instead_of = None;
        let step = if let Some(mut product) = Product::of(node) {
            let input = (product.input.tensor, product.format);
            // Weights that a node computes might come from the fusion itself.
            let has_leaf_weights = product.weights.owner().operation() == sys::GGML_OP_NONE;
            if self.quantised.replace(input) == Some(input) {
                product.fusion = None;
                read.remove(1);
            } else if let Some((last, fusion)) =
                self.reopen(|fusion| has_leaf_weights && fusion.ends_in(&product.input))
            {
                (instead_of, product.fusion) = (Some(last), Some(fusion));
                read.remove(1);
            }
            Some(Step::Product(product))
        } else if let Some(mut next) = Fusion::of(node, &mut self.rope_tables) {
            if let Some((last, mut fusion)) = self.reopen(|fusion| fusion.leads_to(&next)) {
                read = Vec::from_iter(next.ops[0].other());
                fusion.ops.append(&mut next.ops);
                (instead_of, next) = (Some(last), fusion);
            }
            Some(Step::Fusion(next))
        } else {
            Attention::of(node, write_order)
                .map(Step::Attention)
                .or_else(|| Recurrent::of(node).map(Step::Recurrent))
                .or_else(|| Concat::of(node).map(Step::Concat))
                .or_else(|| Cast::of(node).map(Step::Cast))
                .or_else(|| Stock::of(node).map(Step::Stock))
        };

        self.is_open = step.is_some();
        let is_fused = matches!(step, Some(Step::Fusion(_)));
        self.steps.extend(step.map(|step| (node, step)));
        self.unread_outputs.retain(|(op, _)| read.iter().all(|tensor| tensor.owner() != *op));
        self.overwrite(node);
        if is_fused {
            self.unread_outputs.push((node, self.steps.len() - 1));
        }
        if self.is_open { Assignment::Jet { instead_of } } else { Assignment::Ggml }
    }

    /// Takes the last step back, if it is a fusion that has not been interrupted and that `suits`.
    fn reopen(&mut self, suits: impl FnOnce(&Fusion) -> bool) -> Option<(Tensor, Fusion)> {
        let is_open = self.is_open;
        let last = self
            .steps
            .pop_if(|(_, step)| is_open && matches!(step, Step::Fusion(fusion) if suits(fusion)));
        let (node, Step::Fusion(fusion)) = last? else { return None };
        Some((node, fusion))
    }

    /// ggml gives a node only memory that no later node reads. So an operation's output that is
    /// unread by then need never be stored.
    fn overwrite(&mut self, node: Tensor) {
        self.quantised.take_if(|(input, _)| input.overlaps(node));
        for (unread, step) in self.unread_outputs.extract_if(.., |(op, _)| op.overlaps(node)) {
            let ops = self.steps[step].1.fusion_mut().into_iter().flat_map(|it| &mut it.ops);
            ops.filter(|op| op.output.tensor == unread).for_each(|op| op.is_stored = false);
        }
    }
}
