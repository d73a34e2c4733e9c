//! Runs a large node for which Jet has no kernel on ggml's own threads.
//!
//! Those meet at a barrier after every node, and spin there for as long as one of them has no core.
//! So a graph with Jet's kernels is given only one of them, and the others are woken for a node
//! that is worth it, as a graph of its own.

use std::ptr::null_mut;

use llama_cpp_sys_2 as sys;

use super::tensor::Tensor;
use crate::ffi::workers::Workers;

/// Each takes one thread a few times as long as it takes to wake the others.
const LEAST_COPIED_VALUES: usize = 1 << 22;
const LEAST_COMPUTED_VALUES: usize = 1 << 18;
const LEAST_MULTIPLICATIONS: u64 = 1 << 22;

/// The node as it was before it became a custom operation.
pub(super) struct Stock(sys::ggml_tensor);

impl Stock {
    pub fn of(node: Tensor) -> Option<Box<Self>> {
        let source = node.source(0)?;
        let has_many_values = match node.operation() {
            // This node has the size of the whole cache that it writes into.
            sys::GGML_OP_SET_ROWS => source.count() >= LEAST_COPIED_VALUES,
            sys::GGML_OP_CPY | sys::GGML_OP_GET_ROWS if source.is_contiguous() => {
                node.count() >= LEAST_COPIED_VALUES
            }
            _ => node.count() >= LEAST_COMPUTED_VALUES,
        };
        let is_large = has_many_values || node.multiplications() >= LEAST_MULTIPLICATIONS;
        // SAFETY: the tensor is live.
        is_large.then(|| Box::new(Self(unsafe { *node.raw() })))
    }

    /// # Safety
    /// The node is running, and nothing else is using the workers' threads.
    pub unsafe fn run(&self, workers: &Workers) {
        let mut node = self.0;
        // SAFETY: the context has room for the graph, and ggml aborts if it cannot allocate. The
        // copy has the node's sources and memory, and the buffer has the size that the plan asks.
        unsafe {
            let (mem_size, mem_buffer) = (sys::ggml_graph_overhead_custom(1, false), null_mut());
            let context =
                sys::ggml_init(sys::ggml_init_params { mem_size, mem_buffer, no_alloc: true });
            let graph = sys::ggml_new_graph_custom(context, 1, false);
            sys::ggml_graph_add_node(graph, &raw mut node);
            let mut plan = sys::ggml_graph_plan(graph, workers.stock_threads, workers.raw());
            // ggml plans one thread for many operations, which in a whole graph it shares among all.
            if plan.work_size == 0 {
                plan.n_threads = workers.stock_threads;
            }
            let mut buffer = Vec::<u128>::with_capacity(plan.work_size.div_ceil(size_of::<u128>()));
            plan.work_data = buffer.as_mut_ptr().cast();
            // Only a callback can make it fail, and there is none.
            sys::ggml_graph_compute(graph, &raw mut plan);
            sys::ggml_free(context);
        }
    }
}
