//! Which attention nodes suit Jet's kernel, and their operands as slices.

use std::slice;

use jet_kernels::{AttentionInputs, Cache, Instructions, Pool};
use llama_cpp_sys_2 as sys;

use super::tensor::{Tensor, float, unset};
use super::write_order::WriteOrder;

pub(super) struct Attention {
    node: Tensor,
    queries: Tensor,
    keys: Tensor,
    values: Tensor,
    mask: Option<Tensor>,
    sinks: Option<Tensor>,
    scale: f32,
    order: Vec<u32>,
}

impl Attention {
    /// None for a position bias, a soft cap, or anything else that the kernel does not know.
    pub fn of(node: Tensor, write_order: &WriteOrder) -> Option<Self> {
        // The fourth is the precision of sums, which are floats here whatever it asks.
        let [scale, 0, 0, _, rest @ ..] = node.parameters() else { return None };
        let (queries, keys, values) = (node.source(0)?, node.source(1)?, node.source(2)?);
        let (mask, [_, cells, key_heads, _]) = (node.source(3), keys.sizes());
        let is_cache = |tensor: Tensor| {
            [sys::GGML_TYPE_F16, sys::GGML_TYPE_Q8_0].contains(&tensor.kind())
                && tensor.has_rows_of::<u16>()
                && Cache::takes_width(tensor.sizes()[0])
                && tensor.sizes()[1..3] == [cells, key_heads]
        };
        let is_mask = |mask: Tensor| {
            let [width, rows, heads, _] = mask.sizes();
            (mask.kind() == sys::GGML_TYPE_F16 && mask.has_rows_of::<u16>())
                && (width >= cells && rows >= queries.sizes()[1] && heads == 1)
        };
        let sinks = node.source(4);
        let is_sinks = |sinks: Tensor| {
            sinks.kind() == sys::GGML_TYPE_F32
                && sinks.is_contiguous()
                && sinks.count() == queries.sizes()[2]
        };
        let suits = node.operation() == sys::GGML_OP_FLASH_ATTN_EXT
            && unset(&rest)
            && node.sources().count() == 3 + mask.iter().chain(&sinks).count()
            && sinks.is_none_or(is_sinks)
            && (queries.kind() == sys::GGML_TYPE_F32 && queries.has_rows_of::<f32>())
            && (is_cache(keys) && is_cache(values) && mask.is_none_or(is_mask))
            && node.is_contiguous();
        let scale = float(scale);
        suits.then(|| Self {
            node,
            queries,
            keys,
            values,
            mask,
            sinks,
            scale,
            order: write_order.order(keys),
        })
    }

    /// # Safety
    /// The node is running.
    pub unsafe fn run(&self, instructions: Instructions, wanted: Option<&[bool]>, pool: &mut Pool) {
        // SAFETY: `of` checked the types and the layout. ggml never lets attention's output share
        // memory with its sources, or with what they are views of.
        unsafe {
            let cache =
                |it: Tensor| Cache { units: it.rows(), is_q8_0: it.kind() == sys::GGML_TYPE_Q8_0 };
            let inputs = AttentionInputs {
                queries: self.queries.rows(),
                keys: cache(self.keys),
                values: cache(self.values),
                mask: self.mask.map(|mask| mask.rows()),
                scale: self.scale,
                sinks: self.sinks.map(|sinks| sinks.values()),
                order: &self.order,
                wanted,
            };
            let output = slice::from_raw_parts_mut(self.node.data().cast(), self.node.count());
            instructions.attention(inputs, output, pool);
        }
    }
}
