//! Casts to 16-bit floats, as of an image encoder's keys and values. Unless their rows are in
//! order, ggml converts them one number at a time.

use jet_kernels::Pool;
use llama_cpp_sys_2 as sys;

use super::float_rows::FloatRows;
use super::tensor::{Tensor, unset};

pub(super) struct Cast {
    node: Tensor,
    source: FloatRows,
}

impl Cast {
    pub fn of(node: Tensor) -> Option<Self> {
        let suits = node.operation() == sys::GGML_OP_CPY
            && unset(&node.parameters())
            && (node.kind() == sys::GGML_TYPE_F16 && node.owner() == node && node.is_contiguous());
        let source = FloatRows::of(node.source(0).filter(|_| suits)?)?;
        (!node.overlaps(source.tensor)).then_some(Self { node, source })
    }

    /// # Safety
    /// The node is running.
    pub unsafe fn run(&self, pool: &mut Pool) {
        let FloatRows { count, width, .. } = self.source;
        // SAFETY: a copy has as many values as its source, and the pool gives each row to one
        // thread.
        pool.for_each_row(count, 0, move |row, _| unsafe {
            let halves = self.node.data().cast::<u16>().add(row * width);
            sys::ggml_cpu_fp32_to_fp16(self.source.row(row).as_ptr(), halves, width as i64);
        });
    }
}
