//! Copies hidden states out of a running graph, and can end the graph after the last that is
//! wanted.
//!
//! The graph is paused at each tapped layer's output node, which llama.cpp names `l_out-N`.

use std::ffi::CStr;

use jet_core::plan::Taps;
use llama_cpp_sys_2 as sys;

use super::tensor::COMPUTE;

pub(super) const LAYER_OUTPUT: &str = "l_out-";
/// An encoder's graph does not name its layers' outputs, so it is tapped after their attention.
pub(super) const BLOCK_INPUT: &str = "ffn_inp-";

/// The taps of one step, which may be several graphs, and what they have given so far.
#[derive(Default)]
pub(super) struct Tap {
    taps: Taps,
    /// How the names of the tapped nodes start.
    nodes: &'static str,
    /// The values that each layer must give: a row for each of the step's cells.
    expected: usize,
    states: Vec<Vec<f32>>,
    has_ended: bool,
    /// The flags of the node that is being skipped.
    held_flags: i32,
}

impl Tap {
    pub fn new(taps: &Taps, nodes: &'static str, expected: usize) -> Self {
        let states = vec![Vec::new(); taps.layers.len()];
        Self { taps: taps.clone(), nodes, expected, states, has_ended: false, held_flags: 0 }
    }

    /// None unless every layer gave a row for each cell.
    pub fn finish(self) -> Option<Vec<Vec<f32>>> {
        self.states.iter().all(|states| states.len() == self.expected).then_some(self.states)
    }

    pub fn has_ended(&self) -> bool {
        self.has_ended
    }

    /// Whether the scheduler is to pause once it has computed `node`.
    pub fn pauses_at(&mut self, node: &mut sys::ggml_tensor) -> bool {
        if self.has_ended {
            // Ending a graph only ends its split on one device. The scheduler would still run the
            // first node of each later split, whose inputs were never computed and may be indexes.
            self.held_flags = node.flags;
            node.flags &= !COMPUTE;
        }
        self.has_ended || self.place_of(node).is_some()
    }

    /// Takes a node at which the scheduler has paused. Returns whether the graph goes on.
    ///
    /// # Safety
    /// The node is allocated, and its backend is idle.
    pub unsafe fn take(&mut self, node: &mut sys::ggml_tensor) -> bool {
        if self.has_ended {
            // llama.cpp may run the same graph again, to its end.
            node.flags = self.held_flags;
            return false;
        }
        let Some(place) = self.place_of(node) else { return true };
        let states = &mut self.states[place];
        // SAFETY: the caller vouches for the node.
        unsafe { append_floats(node, states) };
        // A step's earlier graphs run whole, since nothing tells where the next one begins.
        let is_complete = states.len() == self.expected;
        self.has_ended = self.taps.ends_pass && place + 1 == self.states.len() && is_complete;
        !self.has_ended
    }

    /// Where a node's layer stands among the taps, if it is the output of one of them.
    fn place_of(&self, node: &sys::ggml_tensor) -> Option<usize> {
        self.taps.layers.first()?;
        self.taps.layers.binary_search(&(layer_of(node, self.nodes)? + 1)).ok()
    }
}

/// A node's layer, counted from 0, if its name is of that kind.
pub(super) fn layer_of(node: &sys::ggml_tensor, kind: &str) -> Option<usize> {
    name_of(node)?.strip_prefix(kind)?.parse().ok()
}

pub(super) fn name_of(node: &sys::ggml_tensor) -> Option<&str> {
    CStr::from_bytes_until_nul(bytemuck::cast_slice(&node.name)).ok()?.to_str().ok()
}

/// Adds nothing unless the node is floats that lie end to end.
///
/// # Safety
/// The node is allocated and computed, and its backend is idle.
pub(super) unsafe fn append_floats(node: &sys::ggml_tensor, values: &mut Vec<f32>) {
    // SAFETY: the caller vouches for the node, and the buffer has room for all its floats.
    unsafe {
        if node.type_ == sys::GGML_TYPE_F32 && sys::ggml_is_contiguous(node) {
            let (start, bytes) = (values.len(), sys::ggml_nbytes(node));
            values.resize(start + bytes / size_of::<f32>(), 0.0);
            sys::ggml_backend_tensor_get(node, values[start..].as_mut_ptr().cast(), 0, bytes);
        }
    }
}
