//! Copies the outputs of a decision model's head out of a running graph.
//!
//! llama.cpp would give them as embeddings. But then every token is an output, and a model that
//! points at its options would also predict the whole vocabulary after each.

use llama_cpp_sys_2 as sys;

use super::tap::{append_floats, name_of};

#[derive(Default)]
pub(super) struct Head {
    /// The name of its node, if the model has one.
    pub node: Option<&'static str>,
    /// A row for each output token so far.
    pub outputs: Vec<f32>,
}

impl Head {
    pub fn pauses_at(&self, node: &sys::ggml_tensor) -> bool {
        self.node.is_some_and(|wanted| name_of(node) == Some(wanted))
    }

    /// Takes a node at which the scheduler has paused.
    ///
    /// # Safety
    /// The node is allocated, and its backend is idle.
    pub unsafe fn take(&mut self, node: &sys::ggml_tensor) {
        if self.pauses_at(node) {
            // SAFETY: the caller vouches for the node.
            unsafe { append_floats(node, &mut self.outputs) };
        }
    }
}
