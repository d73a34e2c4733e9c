//! The order in which the cells of each KV cache were written, in which attention sums their
//! values.
//!
//! Where a token lands in a cache depends on all earlier requests, so summing by cell would make
//! its rounding depend on them too. But a token is always written after the tokens that it sees, so
//! among the cells that any token sees, this is the order of position.

use std::collections::HashMap;

use llama_cpp_sys_2 as sys;

use super::tensor::Tensor;

#[derive(Default)]
pub(super) struct WriteOrder {
    /// By the address of a layer's keys or values, the time at which each cell was last written.
    written: HashMap<usize, Vec<u64>>,
    now: u64,
}

impl WriteOrder {
    /// Takes note if the node writes cells of a cache.
    pub fn see(&mut self, node: Tensor) {
        let is_cache = node.owner().operation() == sys::GGML_OP_NONE;
        if node.operation() != sys::GGML_OP_SET_ROWS || !is_cache || node.sizes()[0] == 1 {
            return;
        }
        let cells = node.source(1).and_then(|it| it.leaf_values::<i64>(sys::GGML_TYPE_I64));
        let Some(cells) = cells else { return };
        let written = self.written.entry(node.data().addr()).or_default();
        written.resize(written.len().max(node.sizes()[1]), 0);
        for cell in cells {
            self.now += 1;
            if let Some(time) = written.get_mut(cell as usize) {
                *time = self.now;
            }
        }
    }

    /// Every cell of `keys`, oldest first. Keys that are in no cache keep their order.
    pub fn order(&self, keys: Tensor) -> Vec<u32> {
        let mut order = Vec::from_iter(0..keys.sizes()[1] as u32);
        if let Some(written) = self.written.get(&keys.data().addr()) {
            order.sort_by_key(|&cell| written.get(cell as usize));
        }
        order
    }
}
