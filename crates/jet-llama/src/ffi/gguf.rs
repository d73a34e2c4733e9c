//! Writes GGUF files, a few rows at a time.
//!
//! ggml lays out the header and quantises. Rust does the writing, so a full disk is an error like
//! any other. ggml aborts on arguments that it dislikes, so each is checked here first.

use std::collections::VecDeque;
use std::ffi::{CStr, CString};
use std::io::{self, Write};
use std::ptr;

use jet_kernels::Format;
use llama_cpp_sys_2 as sys;

use super::format::ggml_type;
use super::header::Header;
use crate::GgufValue;

/// The default of the format, which holds because `general.alignment` cannot be set.
const ALIGNMENT: u64 = 32;
const MAX_AXES: usize = 4;
/// Far above any real tensor, and low enough that no size or offset overflows.
const MAX_TENSOR_VALUES: u64 = 1 << 40;
/// Every type but F32 and BF16 keeps its values or its scales in half precision.
const MAX_HALF: f32 = 65504.0;

/// A tensor's entry in the header.
#[derive(Clone, Debug, PartialEq)]
pub struct TensorLayout {
    pub name: String,
    /// In ggml's order, which is PyTorch's reversed: the length of a row comes first.
    pub shape: Vec<usize>,
    pub kind: Format,
}

impl TensorLayout {
    /// The bytes of its values, if its rows divide into its type's blocks.
    pub fn bytes(&self) -> u64 {
        let (block, size) = self.kind.group();
        (self.values() / block as u64).saturating_mul(size as u64)
    }

    fn values(&self) -> u64 {
        self.shape.iter().fold(1, |count, &size| count.saturating_mul(size as u64))
    }
}

/// Writes a header, then takes the values of each tensor in the header's order.
pub struct GgufWriter<W> {
    out: W,
    /// How many of the next bytes the file holds already.
    to_skip: u64,
    pending: VecDeque<TensorLayout>,
    /// The values that the first pending tensor has been given.
    values_written: u64,
}

impl<W: Write> GgufWriter<W> {
    /// Writes the header. Of two values with one key, the later wins.
    pub fn new(
        out: W,
        metadata: &[(String, GgufValue)],
        tensors: impl IntoIterator<Item = TensorLayout>,
    ) -> io::Result<Self> {
        Self::after(0, out, metadata, tensors)
    }

    /// Like `new`, for a file whose first `held` bytes exist already. `out` gets only the rest, and
    /// the tensors that are whole in those bytes count as written.
    pub fn after(
        held: u64,
        out: W,
        metadata: &[(String, GgufValue)],
        tensors: impl IntoIterator<Item = TensorLayout>,
    ) -> io::Result<Self> {
        let pending = VecDeque::from_iter(tensors);
        let mut header = Header::empty();
        metadata.iter().try_for_each(|(key, value)| header.set(key, value))?;
        pending.iter().try_for_each(|tensor| header.add_layout(tensor))?;
        let mut writer = Self { out, to_skip: held, pending, values_written: 0 };
        writer.write(&header.to_bytes())?;
        while let Some(tensor) = writer.pending.front()
            && let Some(rest) = writer.to_skip.checked_sub(tensor.bytes() + padding(tensor.bytes()))
        {
            writer.to_skip = rest;
            writer.pending.pop_front();
        }
        Ok(writer)
    }

    /// How many tensors, the last of the header's, still need values.
    pub fn tensors_left(&self) -> usize {
        self.pending.len()
    }

    /// Encodes and writes the next whole rows of the first unfinished tensor.
    pub fn write_rows(&mut self, values: &[f32]) -> io::Result<()> {
        self.repeat_rows(values, 1)
    }

    /// Like calling `write_rows` so many times, but encodes the rows once.
    pub fn repeat_rows(&mut self, values: &[f32], times: usize) -> io::Result<()> {
        let tensor = self.pending.front().ok_or_else(|| invalid("every tensor is written"))?;
        let TensorLayout { name, shape, kind } = tensor;
        let (count, left) = (values.len(), tensor.values() - self.values_written);
        let added = count.saturating_mul(times) as u64;
        if !count.is_multiple_of(shape[0]) || !(1..=left).contains(&added) {
            return Err(invalid(format!("{count} values are not the next rows of {name}")));
        }
        let limit = if matches!(kind, Format::F32 | Format::BF16) { f32::MAX } else { MAX_HALF };
        if !values.iter().fold(true, |fine, value| fine & (value.abs() <= limit)) {
            return Err(invalid(format!("{name} has a value that is NaN, infinite or too large")));
        }
        let (kind, padding) = (ggml_type(*kind), padding(tensor.bytes()));
        let (rows, length) = ((count / shape[0]) as i64, shape[0] as i64);
        // SAFETY: `values` holds `rows` rows, whose length fits the type (`add_layout`). The buffer
        // has the size that they encode to, and is words since ggml writes aligned blocks. None of
        // our types needs an importance matrix.
        let (encoded, size) = unsafe {
            let size = sys::ggml_row_size(kind, rows * length);
            let mut encoded = vec![0_u64; size.div_ceil(size_of::<u64>())];
            let (from, to) = (values.as_ptr(), encoded.as_mut_ptr().cast());
            sys::ggml_quantize_chunk(kind, from, to, 0, rows, length, ptr::null());
            (encoded, size)
        };
        (0..times).try_for_each(|_| self.write(&bytemuck::cast_slice(&encoded)[..size]))?;
        self.values_written += added;
        if added == left {
            self.pending.pop_front();
            self.values_written = 0;
            self.write(&vec![0; padding as usize])?;
        }
        Ok(())
    }

    /// Checks that every tensor is complete, and flushes.
    pub fn finish(mut self) -> io::Result<W> {
        if let Some(tensor) = self.pending.front() {
            return Err(invalid(format!("{} is incomplete", tensor.name)));
        }
        self.out.flush().map(|()| self.out)
    }

    fn write(&mut self, bytes: &[u8]) -> io::Result<()> {
        let skipped = self.to_skip.min(bytes.len() as u64);
        self.to_skip -= skipped;
        self.out.write_all(&bytes[skipped as usize..])
    }
}

/// The zeros that follow a tensor of so many bytes.
pub(crate) fn padding(bytes: u64) -> u64 {
    bytes.next_multiple_of(ALIGNMENT) - bytes
}

/// Building a header.
impl Header {
    /// It has the usual alignment, whatever this one has.
    pub(crate) fn without_tensors(&self) -> Self {
        let header = Self::empty();
        // SAFETY: both contexts are live, and ggml has read, and so checked, this one's values.
        unsafe {
            sys::gguf_set_kv(header.raw(), self.raw());
            sys::gguf_remove_key(header.raw(), c"general.alignment".as_ptr());
        }
        header
    }

    pub fn set(&mut self, key: &str, value: &GgufValue) -> io::Result<()> {
        if key.is_empty() || key == "general.alignment" {
            return Err(invalid(format!("the metadata key {key:?} cannot be set")));
        }
        let key = c_string(key)?;
        let (context, key) = (self.raw(), key.as_ptr());
        // SAFETY: the context is live and the key is not reserved. Each pointer covers the length
        // and type passed with it and outlives the call, which copies what it points to.
        unsafe {
            match value {
                GgufValue::Bool(value) => sys::gguf_set_val_bool(context, key, *value),
                GgufValue::U32(value) => sys::gguf_set_val_u32(context, key, *value),
                GgufValue::F32(value) => sys::gguf_set_val_f32(context, key, *value),
                GgufValue::Text(text) => {
                    sys::gguf_set_val_str(context, key, c_string(text)?.as_ptr());
                }
                GgufValue::I32s(items) => {
                    let data = items.as_ptr().cast();
                    sys::gguf_set_arr_data(context, key, sys::GGUF_TYPE_INT32, data, items.len());
                }
                GgufValue::F32s(items) => {
                    let data = items.as_ptr().cast();
                    sys::gguf_set_arr_data(context, key, sys::GGUF_TYPE_FLOAT32, data, items.len());
                }
                GgufValue::Texts(items) => {
                    let texts =
                        items.iter().map(|t| c_string(t)).collect::<io::Result<Vec<_>>>()?;
                    let mut pointers: Vec<_> = texts.iter().map(|text| text.as_ptr()).collect();
                    sys::gguf_set_arr_str(context, key, pointers.as_mut_ptr(), pointers.len());
                }
            }
        }
        Ok(())
    }

    fn add_layout(&mut self, layout: &TensorLayout) -> io::Result<()> {
        let TensorLayout { name, shape, kind } = layout;
        if !(1..=MAX_AXES).contains(&shape.len())
            || !(1..=MAX_TENSOR_VALUES).contains(&layout.values())
            || !kind.fits(shape[0])
        {
            return Err(invalid(format!("{name} cannot have the shape {shape:?} as {kind:?}")));
        }
        let sizes = std::array::from_fn(|axis| shape.get(axis).map_or(1, |&size| size as i64));
        self.add(&c_string(name)?, ggml_type(*kind), sizes)
    }

    /// Adds a tensor whose rows divide into its type's blocks.
    pub(crate) fn add(
        &mut self,
        name: &CStr,
        kind: sys::ggml_type,
        shape: [i64; 4],
    ) -> io::Result<()> {
        // SAFETY: a plain C struct, for which zero is a valid value of every field.
        let mut tensor: sys::ggml_tensor = unsafe { std::mem::zeroed() };
        if name.count_bytes() >= tensor.name.len() || self.has_tensor(name) {
            let name = name.to_string_lossy();
            return Err(invalid(format!("the tensor name {name} is too long or used twice")));
        }
        (tensor.type_, tensor.ne) = (kind, shape);
        // SAFETY: the name is new and fits, and the type is one of ours or one that ggml has read.
        // The context copies the struct and, for a header, follows none of its null pointers.
        unsafe {
            tensor.nb[0] = sys::ggml_type_size(tensor.type_);
            tensor.nb[1] = sys::ggml_row_size(tensor.type_, tensor.ne[0]);
            tensor.nb[2] = tensor.nb[1] * tensor.ne[1] as usize;
            tensor.nb[3] = tensor.nb[2] * tensor.ne[2] as usize;
            sys::ggml_set_name(&mut tensor, name.as_ptr());
            sys::gguf_add_tensor(self.raw(), &tensor);
        }
        Ok(())
    }

    /// Padded, so that the first tensor can follow at once.
    pub(crate) fn to_bytes(&self) -> Vec<u8> {
        // SAFETY: the buffer has the size that the live context asks for.
        unsafe {
            let mut bytes = vec![0u8; sys::gguf_get_meta_size(self.raw())];
            sys::gguf_get_meta_data(self.raw(), bytes.as_mut_ptr().cast());
            bytes
        }
    }
}

fn c_string(text: &str) -> io::Result<CString> {
    CString::new(text).map_err(|_| invalid(format!("{text:?} has a NUL character")))
}

fn invalid(message: impl Into<String>) -> io::Error {
    io::Error::new(io::ErrorKind::InvalidInput, message.into())
}
