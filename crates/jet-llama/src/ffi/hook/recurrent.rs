//! Which nodes of a recurrent layer suit Jet's kernels, and their operands as slices.

use std::slice;

use jet_kernels::{ConvolutionInputs, DeltaNetInputs, Instructions, Pool, Rows};
use llama_cpp_sys_2 as sys;

use super::tensor::{Tensor, unset};

pub(super) struct Recurrent {
    node: Tensor,
    sources: Vec<Tensor>,
}

impl Recurrent {
    /// None for a delta net that keeps earlier states, or has a decay for each number of a key.
    pub fn of(node: Tensor) -> Option<Self> {
        if ![sys::GGML_OP_SSM_CONV, sys::GGML_OP_GATED_DELTA_NET].contains(&node.operation()) {
            return None;
        }
        let sources = Vec::from_iter(node.sources());
        let is_known = match (node.operation(), node.parameters(), &sources[..]) {
            (sys::GGML_OP_SSM_CONV, parameters, [signals, weights]) => {
                unset(&parameters) && signals.is_contiguous() && weights.is_contiguous()
            }
            (_, [1, rest @ ..], &[queries, keys, values, decays, betas, states]) => {
                let [width, _, tokens, sequences] = values.sizes();
                let has_rows = |tensor: Tensor| {
                    let ([step, _, token, sequence], sizes) = (tensor.strides(), tensor.sizes());
                    [sizes[0], sizes[2], sizes[3]] == [width, tokens, sequences]
                        && step == size_of::<f32>()
                        && (sequences == 1 || sequence == token * tokens)
                };
                unset(&rest)
                    && decays.sizes()[0] == 1
                    && [queries, keys, values].into_iter().all(has_rows)
                    && [decays, betas, states].into_iter().all(Tensor::is_contiguous)
            }
            _ => false,
        };
        let has_floats = |it: &Tensor| it.kind() == sys::GGML_TYPE_F32 && it.is_plain();
        (is_known && node.is_contiguous() && sources.iter().all(has_floats))
            .then_some(Self { node, sources })
    }

    /// # Safety
    /// The node is running.
    pub unsafe fn run(&self, instructions: Instructions, pool: &mut Pool) {
        // SAFETY: `of` checked the types and the layout. ggml never lets the output of either
        // operation share memory with its sources.
        unsafe {
            let output = slice::from_raw_parts_mut(self.node.data().cast(), self.node.count());
            let rows = |tensor: Tensor| {
                let [width, heads, tokens, sequences] = tensor.sizes();
                let [_, head_stride, position_stride, _] =
                    tensor.strides().map(|it| it / size_of::<f32>());
                let (values, positions) = (tensor.values(), tokens * sequences);
                Rows { values, width, positions, heads, position_stride, head_stride }
            };
            if let [queries, keys, values, decays, betas, states] = self.sources[..] {
                let [queries, keys, values] = [queries, keys, values].map(rows);
                let [log_decays, betas, states] = [decays, betas, states].map(|it| it.values());
                let inputs = DeltaNetInputs { queries, keys, values, log_decays, betas, states };
                instructions.delta_net(inputs, output, pool);
            } else if let [signals, weights] = self.sources[..] {
                let (taps, tokens) = (weights.sizes()[0], self.node.sizes()[1]);
                let [signals, weights] = [signals, weights].map(|it| it.values());
                let inputs = ConvolutionInputs { signals, weights, taps, tokens };
                instructions.convolution(inputs, output, pool);
            }
        }
    }
}
