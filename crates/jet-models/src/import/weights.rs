//! Reads safetensors files a few rows at a time, so that memory does not grow with the model.

use std::collections::HashMap;
use std::io::{self, Read, Seek, SeekFrom};

use half::{bf16, f16};
use safetensors::Dtype;
use safetensors::tensor::Metadata;

use super::validate::invalid;
use crate::error::{ModelError, Result};

const FILE: &str = "safetensors file";
const MAX_HEADER_BYTES: u64 = 100_000_000;

/// The tensors of one checkpoint, which may span several files.
pub struct Weights<R> {
    files: Vec<R>,
    tensors: HashMap<String, Stored>,
    buffer: Vec<u8>,
}

struct Stored {
    file: usize,
    offset: u64,
    dtype: Dtype,
    shape: Vec<usize>,
}

impl<R: Read + Seek> Weights<R> {
    pub fn open(mut files: Vec<R>) -> Result<Self> {
        let mut tensors = HashMap::new();
        for (file, reader) in files.iter_mut().enumerate() {
            let (start, header) = read_header(reader).map_err(|error| invalid(FILE, error))?;
            for (name, info) in header.tensors() {
                let offset = start + info.data_offsets.0 as u64;
                let stored = Stored { file, offset, dtype: info.dtype, shape: info.shape.clone() };
                if tensors.insert(name.clone(), stored).is_some() {
                    return Err(invalid(FILE, format!("{name} is in two files")));
                }
            }
        }
        Ok(Self { files, tensors, buffer: Vec::new() })
    }

    pub(super) fn check(&self, name: &str, shape: &[usize]) -> Result<()> {
        let stored = self.find(name)?;
        if !matches!(stored.dtype, Dtype::F32 | Dtype::F16 | Dtype::BF16) {
            return Err(ModelError::Unsupported(format!("{name} is stored as {:?}", stored.dtype)));
        }
        let problem = || format!("{name} is {:?}, but config.json says {shape:?}", stored.shape);
        if stored.shape == shape { Ok(()) } else { Err(invalid(FILE, problem())) }
    }

    pub(super) fn bytes_per_value(&self, name: &str) -> usize {
        self.tensors.get(name).map_or(0, |stored| stored.dtype.bitsize() / 8)
    }

    /// Reads `count` values, from value `first` on, of a tensor that has passed `check`.
    pub(super) fn read(&mut self, name: &str, first: usize, count: usize) -> Result<Vec<f32>> {
        let &Stored { file, offset, dtype, .. } = self.find(name)?;
        let width = self.bytes_per_value(name);
        self.buffer.resize(count * width, 0);
        let reader = &mut self.files[file];
        reader.seek(SeekFrom::Start(offset + (first * width) as u64))?;
        reader.read_exact(&mut self.buffer)?;
        Ok(match dtype {
            Dtype::BF16 => decode(&self.buffer, |bytes| bf16::from_le_bytes(bytes).to_f32()),
            Dtype::F16 => decode(&self.buffer, |bytes| f16::from_le_bytes(bytes).to_f32()),
            _ => decode(&self.buffer, f32::from_le_bytes),
        })
    }

    fn find(&self, name: &str) -> Result<&Stored> {
        self.tensors.get(name).ok_or_else(|| invalid(FILE, format!("it has no tensor {name}")))
    }
}

fn decode<const N: usize>(bytes: &[u8], value: impl Fn([u8; N]) -> f32) -> Vec<f32> {
    bytes.as_chunks().0.iter().map(|&bytes| value(bytes)).collect()
}

/// The offset of the data, and the header. Parsing checks that shapes and offsets agree.
fn read_header(reader: &mut (impl Read + Seek)) -> io::Result<(u64, Metadata)> {
    let size = reader.seek(SeekFrom::End(0))?;
    reader.rewind()?;
    let mut length = [0; 8];
    reader.read_exact(&mut length)?;
    let length = u64::from_le_bytes(length);
    if length > MAX_HEADER_BYTES.min(size - 8) {
        return Err(io::Error::other("its header has an impossible length"));
    }
    let mut header = vec![0; length as usize];
    reader.read_exact(&mut header)?;
    let header: Metadata = serde_json::from_slice(&header)?;
    let start = 8 + length;
    if header.data_len() as u64 != size - start {
        return Err(io::Error::other("its size disagrees with its header"));
    }
    Ok((start, header))
}
