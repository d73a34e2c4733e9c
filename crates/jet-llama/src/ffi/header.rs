//! A GGUF file's metadata, read without its weights.

use std::borrow::Cow;
use std::ffi::{CStr, CString};
use std::path::Path;

use bytemuck::Pod;
use jet_core::{Error, ErrorCode};
use llama_cpp_sys_2 as sys;

use super::library::{self, c_path, explained, string};
use crate::GgufValue;

/// Owns a live `gguf_context`. llama-cpp-2's `GgufContext` cannot write, and refuses a path or a
/// text that is not UTF-8.
pub struct Header(*mut sys::gguf_context);

/// What a header says of one tensor.
pub(crate) struct TensorEntry<'a> {
    pub name: &'a CStr,
    pub kind: sys::ggml_type,
    pub shape: [i64; 4],
    /// From the start of the file.
    pub offset: u64,
    pub bytes: u64,
}

impl Header {
    pub fn read(path: &Path) -> Result<Self, Error> {
        library::start()?;
        let name = c_path(path)?;
        let what = format_args!("{} is not a readable GGUF file", path.display());
        let params = sys::gguf_init_params { no_alloc: true, ctx: std::ptr::null_mut() };
        explained(ErrorCode::ModelUnavailable, what, || {
            // SAFETY: the name is NUL-terminated, and a null `ctx` asks for no tensors.
            let raw = unsafe { sys::gguf_init_from_file(name.as_ptr(), params) };
            (!raw.is_null()).then(|| Self(raw))
        })
        .map_err(library::with_download_advice)
    }

    pub(crate) fn empty() -> Self {
        // SAFETY: no preconditions.
        Self(unsafe { sys::gguf_init_empty() })
    }

    pub fn has(&self, key: &str) -> bool {
        self.find(key).is_some()
    }

    pub fn keys(&self) -> Vec<String> {
        // SAFETY: the context is live, and owns its keys. Each index is in range.
        unsafe {
            let indexes = 0..sys::gguf_get_n_kv(self.0);
            indexes.filter_map(|index| string(sys::gguf_get_key(self.0, index))).collect()
        }
    }

    /// None also for a type that Jet has no use for. A list of flags or of unsigned numbers is `I32s`.
    pub fn get(&self, key: &str) -> Option<GgufValue> {
        let (raw, (index, kind)) = (self.0, self.find(key)?);
        // SAFETY: the entry exists, and each getter is that of its type. The context owns the strings.
        unsafe {
            Some(match kind {
                sys::GGUF_TYPE_BOOL => sys::gguf_get_val_bool(raw, index).into(),
                sys::GGUF_TYPE_UINT32 => sys::gguf_get_val_u32(raw, index).into(),
                sys::GGUF_TYPE_FLOAT32 => sys::gguf_get_val_f32(raw, index).into(),
                sys::GGUF_TYPE_STRING => string(sys::gguf_get_val_str(raw, index))?.into(),
                sys::GGUF_TYPE_ARRAY => match sys::gguf_get_arr_type(raw, index) {
                    sys::GGUF_TYPE_BOOL => {
                        self.items::<u8>(index).map(i32::from).collect::<Vec<_>>().into()
                    }
                    sys::GGUF_TYPE_INT32 | sys::GGUF_TYPE_UINT32 => {
                        GgufValue::I32s(self.items(index).collect())
                    }
                    sys::GGUF_TYPE_FLOAT32 => GgufValue::F32s(self.items(index).collect()),
                    sys::GGUF_TYPE_STRING => {
                        let item = |at| string(sys::gguf_get_arr_str(raw, index, at));
                        let count = sys::gguf_get_arr_n(raw, index);
                        GgufValue::Texts((0..count).map(item).collect::<Option<_>>()?)
                    }
                    _ => return None,
                },
                _ => return None,
            })
        }
    }

    /// # Safety
    /// The entry is an array of plain values that have the size of `T`.
    unsafe fn items<T: Pod>(&self, index: i64) -> impl Iterator<Item = T> {
        // SAFETY: the array has so many values, which the context holds while it is borrowed.
        unsafe {
            let data = sys::gguf_get_arr_data(self.0, index).cast::<T>();
            (0..sys::gguf_get_arr_n(self.0, index)).map(move |at| data.add(at).read_unaligned())
        }
    }

    pub fn text(&self, key: &str) -> Option<String> {
        let GgufValue::Text(text) = self.get(key)? else { return None };
        Some(text)
    }

    pub fn number(&self, key: &str) -> Option<u32> {
        let GgufValue::U32(number) = self.get(key)? else { return None };
        Some(number)
    }

    /// A number or a flag for each layer. The file may give one for all.
    pub(crate) fn for_each_layer(&self, key: &str, layers: usize) -> Option<Vec<u32>> {
        match self.get(key)? {
            GgufValue::U32(number) => Some(vec![number; layers]),
            GgufValue::I32s(all) => Some(all.get(..layers)?.iter().map(|&it| it as u32).collect()),
            _ => None,
        }
    }

    pub(crate) fn has_tensor(&self, name: &CStr) -> bool {
        // SAFETY: the context is live, and the name is NUL-terminated.
        unsafe { sys::gguf_find_tensor(self.0, name.as_ptr()) >= 0 }
    }

    /// How many rows a matrix has, or each expert's.
    pub fn rows(&self, name: &str) -> Option<usize> {
        let tensor = self.tensors().find(|it| it.name.to_bytes() == name.as_bytes())?;
        usize::try_from(tensor.shape[1]).ok()
    }

    pub fn tensor_names(&self) -> impl Iterator<Item = Cow<'_, str>> {
        self.tensors().map(|tensor| tensor.name.to_string_lossy())
    }

    pub(crate) fn tensors(&self) -> impl Iterator<Item = TensorEntry<'_>> {
        let raw = self.raw();
        // SAFETY: the context is live for as long as the entries, which borrow its names. Each
        // index is in range, and a shape always has four sizes.
        unsafe {
            (0..sys::gguf_get_n_tensors(raw)).map(move |index| TensorEntry {
                name: CStr::from_ptr(sys::gguf_get_tensor_name(raw, index)),
                kind: sys::gguf_get_tensor_type(raw, index),
                shape: sys::gguf_get_tensor_ne(raw, index).cast::<[i64; 4]>().read(),
                offset: (sys::gguf_get_data_offset(raw) + sys::gguf_get_tensor_offset(raw, index))
                    as u64,
                bytes: sys::gguf_get_tensor_size(raw, index) as u64,
            })
        }
    }

    pub(crate) fn raw(&self) -> *mut sys::gguf_context {
        self.0
    }

    fn find(&self, key: &str) -> Option<(i64, sys::gguf_type)> {
        let key = CString::new(key).ok()?;
        // SAFETY: the context is live, and the type is asked only of an index that was found.
        unsafe {
            let index = sys::gguf_find_key(self.0, key.as_ptr());
            (index >= 0).then(|| (index, sys::gguf_get_kv_type(self.0, index)))
        }
    }
}

impl Drop for Header {
    fn drop(&mut self) {
        // SAFETY: this is the context's only owner.
        unsafe { sys::gguf_free(self.0) }
    }
}
