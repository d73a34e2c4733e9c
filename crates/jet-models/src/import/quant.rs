use jet_llama::TensorType;
use strum::{Display, EnumString, VariantNames};

use super::mixture::{FOUR_BITS, KQuant};
use crate::error::ModelError;

/// The precision of a converted model's matrices. The numbers are llama.cpp's `llama_ftype`.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Display, EnumString, VariantNames)]
#[strum(serialize_all = "lowercase", parse_err_ty = ModelError, parse_err_fn = unknown)]
#[non_exhaustive]
pub enum Quant {
    F16 = 1,
    #[default]
    Q8_0 = 7,
    Q4_0 = 2,
    /// Q4_K in every layer, with embeddings of eight bits.
    #[strum(serialize = "q4_k")]
    Q4K = 14,
    /// llama.cpp's mixture of Q4_K and finer types.
    #[strum(serialize = "q4_k_m")]
    Q4KM = 15,
}

impl Quant {
    /// Projectors and embeddings suffer most from four bits, so they get at least eight.
    pub(crate) fn at_least_8_bits(self) -> Self {
        if self == Self::F16 { self } else { Self::Q8_0 }
    }

    /// The mixture has a rule of its own for embeddings.
    pub(super) fn for_embeddings(self) -> Self {
        if self == Self::Q4KM { self } else { self.at_least_8_bits() }
    }

    /// The type for rows of this length: the next finer one where they do not divide into blocks.
    pub(super) fn tensor_type(self, row_length: usize, in_mixture: KQuant) -> TensorType {
        let wanted: &[_] = match self {
            Self::F16 => &[],
            Self::Q8_0 => &[TensorType::Q8_0],
            Self::Q4_0 => &[TensorType::Q4_0],
            Self::Q4K => FOUR_BITS,
            Self::Q4KM => in_mixture,
        };
        wanted.iter().copied().find(|kind| kind.fits(row_length)).unwrap_or(TensorType::F16)
    }
}

fn unknown(name: &str) -> ModelError {
    let names = Quant::VARIANTS.join(", ");
    ModelError::InvalidSpec(format!("Jet cannot convert to {name:?}: use one of {names}"))
}
