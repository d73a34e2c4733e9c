//! Which matrices get more than four bits in Q4_K_M.
//!
//! These are the choices of llama.cpp's quantiser, so a converted file has the size and speed of
//! one that is downloaded under that name.

use jet_llama::TensorType;

/// A k-quant, then the type for rows that do not divide into its blocks of 256.
pub(super) type KQuant = &'static [TensorType];

pub(super) const FOUR_BITS: KQuant = &[TensorType::Q4K, TensorType::Q5_0];
const FIVE_BITS: KQuant = &[TensorType::Q5K, TensorType::Q5_1];
const SIX_BITS: KQuant = &[TensorType::Q6K, TensorType::Q8_0];
/// For the matrix that gives the logits, which may be the embeddings.
pub(super) const OUTPUT: KQuant = SIX_BITS;

/// `part` is llama.cpp's name for a matrix within its layer. `is_grouped_llama` is for a Llama whose
/// heads share their keys.
pub(super) fn of_matrix(part: &str, layer: u32, layers: u32, is_grouped_llama: bool) -> KQuant {
    // The first and the last eighth of the layers, and every third between them.
    let middle = layers / 8..7 * layers / 8;
    let is_favoured = !middle.contains(&layer) || (layer - middle.start) % 3 == 2;
    match part {
        "attn_v" | "ffn_down" if is_favoured => SIX_BITS,
        // llama.cpp knows Llama 70B by these signs alone.
        "attn_v" if is_grouped_llama && layers == 80 => FIVE_BITS,
        _ => FOUR_BITS,
    }
}
