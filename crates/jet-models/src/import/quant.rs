use std::fmt;
use std::str::FromStr;

use jet_llama::TensorType;

use super::mixture::Bits;
use crate::error::ModelError;

/// The precision of a converted model's matrices.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
#[non_exhaustive]
pub enum Quant {
    F16,
    #[default]
    Q8_0,
    Q4_0,
    /// Q4_K in every layer, with embeddings of eight bits.
    Q4K,
    /// llama.cpp's mixture of Q4_K and finer types.
    Q4KM,
}

impl Quant {
    pub const ALL: [Self; 5] = [Self::F16, Self::Q8_0, Self::Q4_0, Self::Q4K, Self::Q4KM];

    fn name(self) -> &'static str {
        match self {
            Self::F16 => "f16",
            Self::Q8_0 => "q8_0",
            Self::Q4_0 => "q4_0",
            Self::Q4K => "q4_k",
            Self::Q4KM => "q4_k_m",
        }
    }

    /// Projectors and embeddings suffer most from four bits, so they get at least eight.
    pub(crate) fn at_least_8_bits(self) -> Self {
        if self == Self::F16 { self } else { Self::Q8_0 }
    }

    /// The mixture has a rule of its own for embeddings.
    pub(super) fn for_embeddings(self) -> Self {
        if self == Self::Q4KM { self } else { self.at_least_8_bits() }
    }

    /// The type for rows of this length: the next finer one where they do not divide into blocks.
    pub(super) fn tensor_type(self, row_length: usize, in_mixture: Bits) -> TensorType {
        let wanted: &[_] = match self {
            Self::F16 => &[],
            Self::Q8_0 => &[TensorType::Q8_0],
            Self::Q4_0 => &[TensorType::Q4_0],
            Self::Q4K => Bits::Four.types(),
            Self::Q4KM => in_mixture.types(),
        };
        wanted.iter().copied().find(|kind| kind.fits(row_length)).unwrap_or(TensorType::F16)
    }

    /// llama.cpp's `llama_ftype`.
    pub(super) fn file_type(self) -> u32 {
        match self {
            Self::F16 => 1,
            Self::Q4_0 => 2,
            Self::Q8_0 => 7,
            Self::Q4K => 14,
            Self::Q4KM => 15,
        }
    }
}

impl fmt::Display for Quant {
    fn fmt(&self, formatter: &mut fmt::Formatter<'_>) -> fmt::Result {
        formatter.write_str(self.name())
    }
}

impl FromStr for Quant {
    type Err = ModelError;

    fn from_str(text: &str) -> Result<Self, ModelError> {
        Self::ALL.into_iter().find(|quant| quant.name() == text).ok_or_else(|| {
            let names = Self::ALL.map(Self::name).join(", ");
            ModelError::InvalidSpec(format!("Jet cannot convert to {text:?}: use one of {names}"))
        })
    }
}
