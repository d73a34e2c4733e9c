//! Joins each row of one tensor to that of another, as a recurrent layer does with its transposed
//! tokens. ggml gives that to one thread, which misses the cache at every number.

use jet_kernels::Pool;
use llama_cpp_sys_2 as sys;

use super::tensor::{Tensor, unset};

/// Transposed, so many rows share a cache line.
const ROWS_AT_A_TIME: usize = 16;

pub(super) struct Concat {
    node: Tensor,
    parts: [Tensor; 2],
}

impl Concat {
    pub fn of(node: Tensor) -> Option<Self> {
        let suits = node.operation() == sys::GGML_OP_CONCAT
            && unset(&node.parameters())
            && (node.kind() == sys::GGML_TYPE_F32 && node.is_contiguous() && node.sizes()[3] == 1);
        let parts = [node.source(0)?, node.source(1)?];
        (suits && parts.iter().all(|it| it.is_plain())).then_some(Self { node, parts })
    }

    /// # Safety
    /// The node is running.
    pub unsafe fn run(&self, pool: &mut Pool) {
        let [width, rows, sequences, _] = self.node.sizes();
        let groups = rows.div_ceil(ROWS_AT_A_TIME);
        pool.for_each_row(sequences * groups, 0, |group, _| {
            let (sequence, first) = (group / groups, group % groups * ROWS_AT_A_TIME);
            let mut output = self.node.data().cast::<f32>().wrapping_add(sequence * rows * width);
            for part in self.parts {
                let ([step, row_stride, sequence_stride, _], data) = (part.strides(), part.data());
                for column in 0..part.sizes()[0] {
                    for row in first..rows.min(first + ROWS_AT_A_TIME) {
                        let from = column * step + row * row_stride + sequence * sequence_stride;
                        // SAFETY: the parts have the node's type, rows and sequences, and other
                        // memory. The pool gave these rows to this thread.
                        unsafe { *output.add(row * width) = *data.add(from).cast() };
                    }
                    output = output.wrapping_add(1);
                }
            }
        });
    }
}
