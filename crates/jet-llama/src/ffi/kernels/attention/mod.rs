//! Attention: which nodes suit, and how their work is shared among threads.

mod tile;

use std::ffi::{c_int, c_void};
use std::slice;

use llama_cpp_sys_2 as sys;

use self::tile::{Head, TILE_TOKENS, VECTOR, Visible, Workspace};
use super::hook::Operation;

/// Fewer tokens leave so much of a tile empty that llama.cpp's kernel is the faster.
const LEAST_TOKENS: i64 = 3;

/// A pass of so few tokens is usually one of thoughts side by side, which each see other cells. A
/// tile visits all that any of its tokens sees, so it then takes fewer tokens, and all their heads.
const MOST_TOKENS_WITH_PACKED_HEADS: usize = 48;

/// The operation that can stand for `node`.
///
/// # Safety
/// `node` is an allocated node of a graph on the CPU.
pub(super) unsafe fn operation(node: *const sys::ggml_tensor) -> Option<Operation> {
    // SAFETY: an attention node has queries, keys and values, and perhaps a mask and sinks.
    unsafe {
        if (*node).op != sys::GGML_OP_FLASH_ATTN_EXT {
            return None;
        }
        let [queries, keys, values, mask, sinks, ..] = (*node).src;
        let [scale, position_bias, soft_cap, ..] = (*node).op_params;
        let has_rows_of = |tensor: *mut sys::ggml_tensor, kind| {
            (*tensor).type_ == kind
                && (*tensor).nb[0] == sys::ggml_type_size(kind)
                && (*tensor).ne[3] == 1
        };
        let suits = (position_bias, soft_cap) == (0, 0)
            && sinks.is_null()
            && has_rows_of(queries, sys::GGML_TYPE_F32)
            && (*queries).ne[1] >= LEAST_TOKENS
            && [keys, values].into_iter().all(|tensor| {
                has_rows_of(tensor, sys::GGML_TYPE_F16) && (*tensor).ne[0] % VECTOR as i64 == 0
            })
            && ((*keys).ne[1], (*keys).ne[2]) == ((*values).ne[1], (*values).ne[2])
            && (mask.is_null()
                || has_rows_of(mask, sys::GGML_TYPE_F16)
                    && (*mask).ne[0] >= (*keys).ne[1]
                    && (*mask).ne[1] >= (*queries).ne[1]
                    && (*mask).ne[2] == 1)
            && sys::ggml_is_contiguous(node);
        // The custom parameters overwrite the scale, so its bits travel as the argument.
        let argument = std::ptr::without_provenance_mut(scale.cast_unsigned() as usize);
        suits.then_some(Operation { run: Some(attend), argument })
    }
}

/// # Safety
/// `tensor` holds `T`s, and has the row `[second, third]`, which nothing else writes meanwhile.
unsafe fn row<'a, T>(tensor: *const sys::ggml_tensor, second: usize, third: usize) -> &'a [T] {
    // SAFETY: the caller vouches for the row.
    unsafe {
        let start = (*tensor).data.byte_add(second * (*tensor).nb[1] + third * (*tensor).nb[2]);
        slice::from_raw_parts(start.cast(), (*tensor).ne[0] as usize)
    }
}

/// Runs on all of ggml's threads at once. They take the pairs of a tile and a key head in turn.
unsafe extern "C" fn attend(
    node: *mut sys::ggml_tensor,
    thread: c_int,
    threads: c_int,
    scale: *mut c_void,
) {
    // SAFETY: `operation` checked the types and sizes, ggml that the key heads divide the query
    // heads, and `Hook::with` the processor. Each row of the output has one writer.
    unsafe {
        let [queries, keys, values, mask, ..] = (*node).src;
        let [key_width, tokens, heads, _] = (*queries).ne.map(|size| size as usize);
        let [value_width, cells, key_heads, _] = (*values).ne.map(|size| size as usize);
        let group = heads / key_heads;
        let scale = f32::from_bits(scale.addr() as u32);

        let mut workspace = Workspace::new(key_width, value_width);
        let packs = tokens <= MOST_TOKENS_WITH_PACKED_HEADS && group <= TILE_TOKENS;
        let packed = if packs { group } else { 1 };
        let tile_tokens = TILE_TOKENS / packed;
        let mut states = vec![Head::new(key_width, value_width); group / packed];
        let (mut visible, mut visible_for) = (Visible::default(), None);
        let units = tokens.div_ceil(tile_tokens) * key_heads;
        for unit in (thread as usize..units).step_by(threads as usize) {
            let (first, key_head) = (unit / key_heads * tile_tokens, unit % key_heads);
            // The token and the query head in each lane of one state.
            let lanes = |state: usize| {
                let first_head = key_head * group + state * packed;
                let heads =
                    move |token| (first_head..first_head + packed).map(move |it| (token, it));
                (first..tokens.min(first + tile_tokens)).flat_map(heads)
            };
            if visible_for.replace(first) != Some(first) {
                match mask.is_null() {
                    true => visible.all(cells),
                    false => {
                        let rows = lanes(0).map(|(token, _)| &row(mask, token, 0)[..cells]);
                        visible.under(&rows.collect::<Vec<_>>());
                    }
                }
            }
            for (index, state) in states.iter_mut().enumerate() {
                state.start(lanes(index).map(|(token, head)| row(queries, token, head)), scale);
            }
            let cell = |cell| (row(keys, cell, key_head), row(values, cell, key_head));
            workspace.attend(&visible, cell, &mut states);
            for (index, state) in states.iter().enumerate() {
                for (lane, (token, head)) in lanes(index).enumerate() {
                    let start =
                        (*node).data.cast::<f32>().add((token * heads + head) * value_width);
                    state.finish(lane, slice::from_raw_parts_mut(start, value_width));
                }
            }
        }
    }
}
