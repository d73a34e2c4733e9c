//! Limits the last layer's attention to the tokens whose logits are read.
//!
//! llama.cpp picks those tokens' rows out only after that attention. Its queries, the attention
//! itself and the output projection would otherwise be computed for every token.

use std::collections::HashMap;

use llama_cpp_sys_2 as sys;

use super::fusion::Fusion;
use super::product::Product;
use super::step::Step;
use super::tensor::Tensor;

#[derive(Default)]
pub(super) struct OutputRows {
    /// How many nodes have read each tensor so far.
    readers: HashMap<Tensor, usize>,
    /// Whether each token is read.
    wanted: Vec<bool>,
    /// The tensors that lead to the picked rows and to nothing else.
    narrowed: Vec<Tensor>,
}

impl OutputRows {
    /// The tokens for which a node's rows are wanted, unless all are.
    pub fn wanted(&self, node: Tensor) -> Option<&[bool]> {
        self.narrowed.contains(&node).then_some(&self.wanted)
    }

    pub fn see(&mut self, node: Tensor, steps: &[(Tensor, Step)]) {
        for source in node.sources().map(Tensor::owner) {
            *self.readers.entry(source).or_default() += 1;
            if self.narrowed.contains(&source) {
                self.narrowed.clear();
            }
        }
        if node.operation() == sys::GGML_OP_GET_ROWS && self.narrowed.is_empty() {
            self.narrow(node, steps);
        }
    }

    fn narrow(&mut self, picker: Tensor, steps: &[(Tensor, Step)]) -> Option<()> {
        let mut tensor = picker.source(0)?;
        let [_, tokens, 1, 1] = tensor.sizes() else { return None };
        let picked = picker.source(1)?.leaf_values::<i32>(sys::GGML_TYPE_I32)?;
        // Whether the queries cover their whole tensor, in one consecutive stretch for each token.
        let is_by_token = |queries: Tensor| {
            let owner = queries.owner().span();
            queries.span() == owner && queries.strides()[1] * tokens == owner.len()
        };
        let is_whole = |view: Tensor| view.is_contiguous() && view.span() == view.owner().span();
        let mut goes_on = is_whole(tensor);
        while goes_on {
            let Some((node, step)) = steps.iter().rfind(|(node, _)| *node == tensor.owner()) else {
                break;
            };
            let made;
            (made, tensor, goes_on) = match step {
                Step::Fusion(Fusion { source, ops }) if source.count.is_multiple_of(tokens) => {
                    let outputs = ops.iter().map(|op| op.output.tensor).collect();
                    (outputs, source.tensor, is_whole(source.tensor))
                }
                Step::Product(Product { input, experts: None, .. }) if input.count == tokens => {
                    (vec![*node], input.tensor, is_whole(input.tensor))
                }
                Step::Attention(it) if it.queries.sizes()[1] == tokens => {
                    (vec![*node], it.queries, is_by_token(it.queries))
                }
                _ => break,
            };
            if made.iter().any(|tensor| self.readers.get(tensor) != Some(&1)) {
                break;
            }
            self.narrowed.extend(made);
        }
        if !self.narrowed.is_empty() {
            self.wanted = (0..tokens).map(|token| picked.contains(&(token as i32))).collect();
        }
        Some(())
    }
}
