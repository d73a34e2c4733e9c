//! Skips some layers' feed-forward blocks, which llama.cpp can neither leave unloaded nor leave
//! out.
//!
//! A block's nodes are marked as not to be computed, and the last of them is handed the states that
//! went into the first. That works on any backend, and leaves the weights whole, so another
//! context can run the base model, as thinking does.

use std::ops::Range;

use llama_cpp_sys_2 as sys;

use super::tap::{BLOCK_INPUT, LAYER_OUTPUT, layer_of};
use super::tensor::COMPUTE;

pub(super) struct BlockSkip {
    layers: Range<usize>,
    is_in_block: bool,
    states: Vec<u8>,
}

impl BlockSkip {
    pub fn new(layers: Range<usize>) -> Self {
        Self { layers, is_in_block: false, states: Vec::new() }
    }

    pub fn has_blocks(&self) -> bool {
        !self.layers.is_empty()
    }

    fn is(&self, node: &sys::ggml_tensor, kind: &str) -> bool {
        self.has_blocks() && layer_of(node, kind).is_some_and(|it| self.layers.contains(&it))
    }

    /// Whether the scheduler is to pause after `node`.
    pub fn pauses_at(&mut self, node: &mut sys::ggml_tensor) -> bool {
        if !self.is_in_block {
            return self.is(node, BLOCK_INPUT);
        }
        node.flags &= !COMPUTE;
        self.is_in_block = !self.is(node, LAYER_OUTPUT);
        !self.is_in_block
    }

    /// Takes a node at which the scheduler has paused.
    ///
    /// # Safety
    /// The node is allocated, and its backend is idle.
    pub unsafe fn take(&mut self, node: &mut sys::ggml_tensor) {
        // SAFETY: the caller vouches for the node, and ggml checks each copy against its size.
        unsafe {
            if self.is(node, BLOCK_INPUT) {
                self.is_in_block = true;
                let states = &mut self.states;
                states.resize(sys::ggml_nbytes(node), 0);
                sys::ggml_backend_tensor_get(node, states.as_mut_ptr().cast(), 0, states.len());
            } else if self.is(node, LAYER_OUTPUT) {
                let states = &self.states;
                sys::ggml_backend_tensor_set(node, states.as_ptr().cast(), 0, states.len());
            }
        }
    }
}
