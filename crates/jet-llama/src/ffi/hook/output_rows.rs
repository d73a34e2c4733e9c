//! Limits the last layer to the tokens whose logits are read.
//!
//! llama.cpp picks those tokens' rows out only after that layer's attention, and in many
//! architectures only after its feed-forward block. Those would otherwise be computed for every
//! token.

use std::collections::HashMap;

use llama_cpp_sys_2 as sys;

use super::tensor::Tensor;

/// Each row of these comes from the same row of any source that has as many.
const ROW_BY_ROW: [sys::ggml_op; 7] = [
    sys::GGML_OP_ADD,
    sys::GGML_OP_MUL,
    sys::GGML_OP_SCALE,
    sys::GGML_OP_NORM,
    sys::GGML_OP_RMS_NORM,
    sys::GGML_OP_UNARY,
    sys::GGML_OP_GLU,
];

#[derive(Default)]
pub(super) struct OutputRows {
    /// With the operations that they had before they were replaced.
    nodes: Vec<(Tensor, sys::ggml_op)>,
    /// How often each tensor has been read so far.
    reads: HashMap<Tensor, usize>,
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

    pub fn see(&mut self, node: Tensor) {
        for source in node.sources().map(Tensor::owner) {
            *self.reads.entry(source).or_default() += 1;
            if self.narrowed.contains(&source) {
                self.narrowed.clear();
            }
        }
        if node.operation() == sys::GGML_OP_GET_ROWS && self.narrowed.is_empty() {
            self.narrow(node);
        }
        self.nodes.push((node, node.operation()));
    }

    fn narrow(&mut self, picker: Tensor) -> Option<()> {
        let rows = picker.source(0).filter(|it| it.owner().operation() != sys::GGML_OP_NONE)?;
        let [_, tokens @ (2..), 1, 1] = rows.sizes() else { return None };
        let picked = picker.source(1)?.leaf_values::<i32>(sys::GGML_TYPE_I32)?;
        // The dimension that steps through one stretch of the owner's memory for each token.
        let axis = |it: Tensor| {
            let spans_owner = |at: usize| it.strides()[at] * tokens == it.owner().span().len();
            (1..4).find(|&at| it.sizes()[at] == tokens && spans_owner(at))
        };
        // How many of each tensor's reads need only the picked tokens.
        let mut narrow_reads = HashMap::from([(rows.owner(), axis(rows).map(|_| 1)?)]);
        for &(node, operation) in self.nodes.iter().rev() {
            let is_narrow = narrow_reads.get(&node).is_some_and(|it| *it == self.reads[&node]);
            let Some(own) = is_narrow.then_some(node).and_then(axis) else { continue };
            let (sources, their_axis) = match operation {
                sys::GGML_OP_MUL_MAT => (1..2, own),
                sys::GGML_OP_MUL_MAT_ID if own == 2 => (1..2, own),
                sys::GGML_OP_FLASH_ATTN_EXT if own == 2 => (0..1, 1),
                sys::GGML_OP_ADD_ID | sys::GGML_OP_ROPE => (0..1, own),
                _ if ROW_BY_ROW.contains(&operation) => (0..2, own),
                _ => continue,
            };
            self.narrowed.push(node);
            for source in sources.filter_map(|index| node.source(index)) {
                if axis(source) == Some(their_axis) {
                    *narrow_reads.entry(source.owner()).or_default() += 1;
                }
            }
        }
        self.wanted = (0..tokens).map(|token| picked.contains(&(token as i32))).collect();
        Some(())
    }
}
