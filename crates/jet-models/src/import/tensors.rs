//! Copies tensors from a checkpoint into a GGUF file.

use std::io::{self, Read, Seek, Write};

use jet_llama::{GgufValue, GgufWriter, TensorLayout, TensorType};

use super::mixture::{FOUR_BITS, KQuant};
use super::{Quant, Weights};
use crate::error::{ModelError, Result};

const VALUES_PER_READ: usize = 1 << 18;

/// The keys and values in a GGUF header.
pub(super) type Metadata<Key = &'static str> = Vec<(Key, GgufValue)>;

/// One tensor of the output.
pub(super) struct Tensor {
    name: String,
    /// In PyTorch's order: the length of a row comes last.
    shape: Vec<usize>,
    role: Role,
    in_mixture: KQuant,
    origin: Origin,
}

#[derive(Clone, Copy)]
pub(super) enum Role {
    /// Stays F32: norms, biases and whatever else is not multiplied as a matrix.
    Exact,
    Matrix,
    Embedding,
    /// A query or key matrix, whose rows are reordered within each head of this size.
    Rotary(u32),
}

enum Origin {
    Stored(String),
    Computed(Vec<f32>),
}

impl Tensor {
    pub fn copy(source: String, name: String, shape: &[u32], role: Role) -> Self {
        let shape = shape.iter().map(|&size| size as usize).collect();
        Self { name, shape, role, in_mixture: FOUR_BITS, origin: Origin::Stored(source) }
    }

    pub fn computed(name: &str, values: Vec<f32>) -> Self {
        let shape = vec![values.len()];
        let origin = Origin::Computed(values);
        Self { name: name.into(), shape, role: Role::Exact, in_mixture: FOUR_BITS, origin }
    }

    pub fn mixed_at(self, in_mixture: KQuant) -> Self {
        Self { in_mixture, ..self }
    }

    fn row_length(&self) -> usize {
        self.shape[self.shape.len() - 1]
    }

    fn values(&self) -> usize {
        self.shape.iter().product()
    }

    fn source(&self) -> Option<&str> {
        match &self.origin {
            Origin::Stored(source) => Some(source),
            Origin::Computed(_) => None,
        }
    }

    pub fn layout(&self, quant: Quant) -> TensorLayout {
        let type_at = |quant: Quant| quant.tensor_type(self.row_length(), self.in_mixture);
        let kind = match self.role {
            Role::Exact => TensorType::F32,
            Role::Embedding => type_at(quant.for_embeddings()),
            Role::Matrix | Role::Rotary(_) => type_at(quant),
        };
        let shape = self.shape.iter().rev().copied().collect();
        TensorLayout { name: self.name.clone(), shape, kind }
    }

    fn values_per_read(&self) -> usize {
        let rows = match self.role {
            Role::Rotary(head_size) => head_size as usize,
            _ => (VALUES_PER_READ / self.row_length()).max(1),
        };
        rows * self.row_length()
    }
}

pub(super) fn check(tensors: &[Tensor], weights: &Weights<impl Read + Seek>) -> Result<()> {
    tensors.iter().try_for_each(|tensor| {
        tensor.source().map_or(Ok(()), |source| weights.check(source, &tensor.shape))
    })
}

/// The tensors must have passed [`check`], and be those of the writer's header.
pub(super) fn write(
    tensors: &[Tensor],
    weights: &mut Weights<impl Read + Seek>,
    mut writer: GgufWriter<impl Write>,
    progress: &dyn Fn(u64, u64),
) -> Result<()> {
    let source_bytes = |tensors: &[Tensor]| {
        let size = |t: &Tensor| Some(t.values() * weights.bytes_per_value(t.source()?));
        tensors.iter().filter_map(size).sum::<usize>() as u64
    };
    let (held, missing) = tensors.split_at(tensors.len() - writer.tensors_left());
    let (mut done, total) = (source_bytes(held), source_bytes(tensors));
    for tensor in missing {
        let source = match &tensor.origin {
            Origin::Stored(source) => source,
            Origin::Computed(values) => {
                writer.write_rows(values).map_err(write_failed)?;
                continue;
            }
        };
        let step = tensor.values_per_read();
        for first in (0..tensor.values()).step_by(step) {
            let mut values = weights.read(source, first, step.min(tensor.values() - first))?;
            if let Role::Rotary(_) = tensor.role {
                values = interleave_halves(&values, tensor.row_length());
            }
            writer.write_rows(&values).map_err(write_failed)?;
            done += (values.len() * weights.bytes_per_value(source)) as u64;
            progress(done, total);
        }
    }
    writer.finish().map(drop).map_err(write_failed)
}

/// transformers rotates row `i` of a head with row `i + half`; llama.cpp rotates neighbours.
fn interleave_halves(head: &[f32], row_length: usize) -> Vec<f32> {
    let (first, second) = head.split_at(head.len() / 2);
    let pairs = first.chunks(row_length).zip(second.chunks(row_length));
    pairs.flat_map(|(a, b)| [a, b]).collect::<Vec<_>>().concat()
}

pub(super) fn write_failed(cause: io::Error) -> ModelError {
    match cause.kind() {
        io::ErrorKind::InvalidInput => {
            ModelError::Corrupt(format!("the model is invalid: {cause}"))
        }
        _ => cause.into(),
    }
}
