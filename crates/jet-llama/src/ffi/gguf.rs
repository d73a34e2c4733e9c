//! Writes GGUF files, a few rows at a time.
//!
//! ggml lays out the header and quantises. Rust does the writing, so a full disk is an error like
//! any other. ggml aborts on arguments that it dislikes, so each is checked here first.

use std::collections::VecDeque;
use std::ffi::{CStr, CString, c_void};
use std::io::{self, Write};
use std::ptr;

use llama_cpp_sys_2 as sys;

/// The default of the format, which holds because `general.alignment` cannot be set.
pub(super) const ALIGNMENT: usize = 32;
const MAX_AXES: usize = 4;
/// Far above any real tensor, and low enough that no size or offset overflows.
const MAX_TENSOR_VALUES: u64 = 1 << 40;
/// Every type but F32 and BF16 keeps its values or its scales in half precision.
const MAX_HALF: f32 = 65504.0;

/// A metadata value.
#[derive(Clone, Debug, PartialEq)]
pub enum GgufValue {
    Bool(bool),
    U32(u32),
    F32(f32),
    Text(String),
    I32s(Vec<i32>),
    F32s(Vec<f32>),
    Texts(Vec<String>),
}

macro_rules! value_from {
    ($($source:ty => $variant:ident),*) => {$(
        impl From<$source> for GgufValue {
            fn from(value: $source) -> Self {
                Self::$variant(value.into())
            }
        }
    )*};
}
value_from!(bool => Bool, u32 => U32, f32 => F32, &str => Text, String => Text);
value_from!(Vec<i32> => I32s, Vec<f32> => F32s, Vec<String> => Texts);

/// How a tensor's values are stored.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum TensorType {
    F32,
    F16,
    BF16,
    Q8_0,
    Q5_0,
    Q5_1,
    Q4_0,
    Q4_1,
    Q6K,
    Q5K,
    Q4K,
}

impl TensorType {
    /// Whether rows of this length divide into the type's blocks.
    pub fn fits(self, row_length: usize) -> bool {
        // SAFETY: a table look-up by a valid type.
        let block = unsafe { sys::ggml_blck_size(self.raw()) };
        row_length.is_multiple_of(block as usize)
    }

    fn raw(self) -> sys::ggml_type {
        match self {
            Self::F32 => sys::GGML_TYPE_F32,
            Self::F16 => sys::GGML_TYPE_F16,
            Self::BF16 => sys::GGML_TYPE_BF16,
            Self::Q8_0 => sys::GGML_TYPE_Q8_0,
            Self::Q5_0 => sys::GGML_TYPE_Q5_0,
            Self::Q5_1 => sys::GGML_TYPE_Q5_1,
            Self::Q4_0 => sys::GGML_TYPE_Q4_0,
            Self::Q4_1 => sys::GGML_TYPE_Q4_1,
            Self::Q6K => sys::GGML_TYPE_Q6_K,
            Self::Q5K => sys::GGML_TYPE_Q5_K,
            Self::Q4K => sys::GGML_TYPE_Q4_K,
        }
    }
}

/// A tensor's entry in the header.
#[derive(Clone, Debug, PartialEq)]
pub struct TensorLayout {
    pub name: String,
    /// In ggml's order, which is PyTorch's reversed: the length of a row comes first.
    pub shape: Vec<usize>,
    pub kind: TensorType,
}

impl TensorLayout {
    /// The bytes of its values, if its rows divide into its type's blocks.
    pub fn bytes(&self) -> u64 {
        // SAFETY: table look-ups by a valid type.
        let (block, size) =
            unsafe { (sys::ggml_blck_size(self.kind.raw()), sys::ggml_type_size(self.kind.raw())) };
        let values = self.shape.iter().fold(1u64, |count, &size| count.saturating_mul(size as u64));
        (values / block as u64).saturating_mul(size as u64)
    }
}

/// Writes a header, then takes the values of each tensor in the header's order.
pub struct GgufWriter<W> {
    out: Remainder<W>,
    pending: VecDeque<PendingTensor>,
    /// Words, not bytes, because ggml writes aligned blocks into it.
    encoded: Vec<u64>,
    written: usize,
}

/// Passes on all but the first `to_skip` bytes.
struct Remainder<W> {
    out: W,
    to_skip: u64,
}

impl<W: Write> Remainder<W> {
    fn write_all(&mut self, bytes: &[u8]) -> io::Result<()> {
        let skipped = self.to_skip.min(bytes.len() as u64);
        self.to_skip -= skipped;
        self.out.write_all(&bytes[skipped as usize..])
    }
}

struct PendingTensor {
    layout: TensorLayout,
    row_bytes: usize,
    rows_left: usize,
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
        let mut header = NewHeader::empty();
        for (key, value) in metadata {
            header.set(key, value)?;
        }
        let pending = tensors.into_iter().map(|t| header.add(t)).collect::<io::Result<_>>()?;
        let out = Remainder { out, to_skip: held };
        let mut writer = Self { out, pending, encoded: Vec::new(), written: 0 };
        writer.out.write_all(&header.to_bytes())?;
        while let Some(tensor) = writer.pending.front() {
            let padded = tensor.layout.bytes().next_multiple_of(ALIGNMENT as u64);
            let Some(rest) = writer.out.to_skip.checked_sub(padded) else { break };
            writer.out.to_skip = rest;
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
        let tensor = self.pending.front_mut().ok_or_else(|| invalid("every tensor is written"))?;
        let TensorLayout { name, shape, kind } = &tensor.layout;
        let rows = values.len() / shape[0];
        let all_rows = rows.saturating_mul(times);
        if rows * shape[0] != values.len() || !(1..=tensor.rows_left).contains(&all_rows) {
            return Err(invalid(format!(
                "{} values are not the next rows of {name}",
                values.len()
            )));
        }
        let is_wide = matches!(kind, TensorType::F32 | TensorType::BF16);
        let limit = if is_wide { f32::MAX } else { MAX_HALF };
        if !values.iter().fold(true, |fine, value| fine & (value.abs() <= limit)) {
            return Err(invalid(format!("{name} has a value that is NaN, infinite or too large")));
        }
        let size = rows * tensor.row_bytes;
        self.encoded.clear();
        self.encoded.resize(size.div_ceil(size_of::<u64>()), 0);
        // SAFETY: `values` holds `rows` rows, whose length fits the type (`NewHeader::add`), and
        // `encoded` holds `size` initialised bytes, which is what they encode to. None of our
        // types needs an importance matrix.
        let bytes = unsafe {
            let (from, to) = (values.as_ptr(), self.encoded.as_mut_ptr().cast::<c_void>());
            let (rows, length) = (rows as i64, shape[0] as i64);
            sys::ggml_quantize_chunk(kind.raw(), from, to, 0, rows, length, ptr::null());
            std::slice::from_raw_parts(to.cast::<u8>(), size)
        };
        (0..times).try_for_each(|_| self.out.write_all(bytes))?;
        self.written += size * times;
        tensor.rows_left -= all_rows;
        if tensor.rows_left == 0 {
            self.pending.pop_front();
            let padding = self.written.next_multiple_of(ALIGNMENT) - self.written;
            self.out.write_all(&[0; ALIGNMENT][..padding])?;
            self.written = 0;
        }
        Ok(())
    }

    /// Checks that every tensor is complete, and flushes.
    pub fn finish(mut self) -> io::Result<W> {
        if let Some(tensor) = self.pending.front() {
            return Err(invalid(format!("{} is incomplete", tensor.layout.name)));
        }
        self.out.out.flush()?;
        Ok(self.out.out)
    }
}

/// Owns a live `gguf_context`.
pub(super) struct NewHeader(*mut sys::gguf_context);

impl NewHeader {
    fn empty() -> Self {
        // SAFETY: takes no arguments; the result is freed on drop.
        Self(unsafe { sys::gguf_init_empty() })
    }

    #[cfg(feature = "vision")]
    pub fn with_metadata_of(other: &super::header::Header) -> Self {
        let header = Self::empty();
        // SAFETY: both contexts are live, and ggml has read, and so checked, the other's values.
        unsafe { sys::gguf_set_kv(header.0, other.raw()) };
        header
    }

    pub fn set(&mut self, key: &str, value: &GgufValue) -> io::Result<()> {
        if key.is_empty() || key == "general.alignment" {
            return Err(invalid(format!("the metadata key {key:?} cannot be set")));
        }
        let key = c_string(key)?;
        let (context, key) = (self.0, key.as_ptr());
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

    fn add(&mut self, layout: TensorLayout) -> io::Result<PendingTensor> {
        let TensorLayout { name, shape, kind } = &layout;
        let values = shape.iter().fold(1u64, |count, &size| count.saturating_mul(size as u64));
        if !(1..=MAX_AXES).contains(&shape.len())
            || !(1..=MAX_TENSOR_VALUES).contains(&values)
            || !kind.fits(shape[0])
        {
            return Err(invalid(format!("{name} cannot have the shape {shape:?} as {kind:?}")));
        }
        let sizes = std::array::from_fn(|axis| shape.get(axis).map_or(1, |&size| size as i64));
        let row_bytes = self.add_entry(&c_string(name)?, kind.raw(), sizes)?;
        let rows_left = shape[1..].iter().product();
        Ok(PendingTensor { layout, row_bytes, rows_left })
    }

    /// Adds a tensor whose rows divide into its type's blocks, and returns the bytes of a row.
    pub fn add_entry(
        &mut self,
        name: &CStr,
        kind: sys::ggml_type,
        shape: [i64; MAX_AXES],
    ) -> io::Result<usize> {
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
            sys::gguf_add_tensor(self.0, &tensor);
        }
        Ok(tensor.nb[1])
    }

    fn has_tensor(&self, name: &CStr) -> bool {
        // SAFETY: a live context and a terminated string.
        unsafe { sys::gguf_find_tensor(self.0, name.as_ptr()) >= 0 }
    }

    /// Padded, so that the first tensor can follow at once.
    pub fn to_bytes(&self) -> Vec<u8> {
        // SAFETY: the buffer has the size that the live context asks for.
        unsafe {
            let mut bytes = vec![0u8; sys::gguf_get_meta_size(self.0)];
            sys::gguf_get_meta_data(self.0, bytes.as_mut_ptr().cast());
            bytes
        }
    }
}

impl Drop for NewHeader {
    fn drop(&mut self) {
        // SAFETY: the context came from `gguf_init_empty` and is freed only here.
        unsafe { sys::gguf_free(self.0) }
    }
}

fn c_string(text: &str) -> io::Result<CString> {
    CString::new(text).map_err(|_| invalid(format!("{text:?} has a NUL character")))
}

fn invalid(message: impl Into<String>) -> io::Error {
    io::Error::new(io::ErrorKind::InvalidInput, message.into())
}
