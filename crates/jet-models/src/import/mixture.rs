//! Which matrices get more than four bits in Q4_K_M.
//!
//! These are the choices of llama.cpp's quantiser, so a converted file has the size and speed of
//! one that is downloaded under that name.

use jet_llama::TensorType;

/// What a matrix gets for each weight in the mixture.
#[derive(Clone, Copy)]
pub(super) enum Bits {
    Four,
    Five,
    Six,
}

impl Bits {
    /// The k-quant, then the type for rows that do not divide into its blocks of 256.
    pub fn types(self) -> &'static [TensorType] {
        match self {
            Self::Four => &[TensorType::Q4K, TensorType::Q5_0],
            Self::Five => &[TensorType::Q5K, TensorType::Q5_1],
            Self::Six => &[TensorType::Q6K, TensorType::Q8_0],
        }
    }
}

/// What the mixture needs to know of a model.
pub(super) struct Mixture {
    layers: u32,
    is_llama_70b: bool,
}

impl Mixture {
    /// For the matrix that gives the logits, which may be the embeddings.
    pub const OUTPUT: Bits = Bits::Six;

    pub fn new(architecture: &str, layers: u32, shares_key_heads: bool) -> Self {
        // llama.cpp knows that model by these signs alone.
        Self { layers, is_llama_70b: architecture == "llama" && layers == 80 && shares_key_heads }
    }

    /// `part` is llama.cpp's name for a matrix within its layer.
    pub fn bits(&self, layer: u32, part: &str) -> Bits {
        match part {
            "attn_v" | "ffn_down" if self.favours(layer) => Bits::Six,
            "attn_v" if self.is_llama_70b => Bits::Five,
            _ => Bits::Four,
        }
    }

    /// The first and the last eighth of the layers, and every third between them.
    fn favours(&self, layer: u32) -> bool {
        let middle = self.layers / 8..7 * self.layers / 8;
        !middle.contains(&layer) || (layer - middle.start) % 3 == 2
    }
}
