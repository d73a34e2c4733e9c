//! A GGUF file's metadata, read without its weights.

use std::ffi::{CStr, CString};
use std::path::Path;

use jet_core::{Error, ErrorCode};
use llama_cpp_sys_2 as sys;

use super::library::{self, c_path, explained, string};

/// Owns a live `gguf_context`. llama-cpp-2's `GgufContext` cannot write, and refuses a path or a
/// text that is not UTF-8.
pub(crate) struct Header(*mut sys::gguf_context);

/// What a header says of one tensor.
#[cfg_attr(not(feature = "vision"), allow(dead_code))]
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

    pub fn empty() -> Self {
        // SAFETY: no preconditions.
        Self(unsafe { sys::gguf_init_empty() })
    }

    pub fn has(&self, key: &str) -> bool {
        self.find(key).is_some()
    }

    pub fn text(&self, key: &str) -> Option<String> {
        let (index, _) = self.find(key).filter(|&(_, kind)| kind == sys::GGUF_TYPE_STRING)?;
        // SAFETY: the entry exists and is a string, which the context owns.
        unsafe { string(sys::gguf_get_val_str(self.0, index)) }
    }

    pub fn number(&self, key: &str) -> Option<u32> {
        let (index, _) = self.find(key).filter(|&(_, kind)| kind == sys::GGUF_TYPE_UINT32)?;
        // SAFETY: the entry exists and has this type.
        Some(unsafe { sys::gguf_get_val_u32(self.0, index) })
    }

    /// A number or a flag for each layer. The file may give one for all.
    pub fn for_each_layer(&self, key: &str, layers: usize) -> Option<Vec<u32>> {
        if let Some(number) = self.number(key) {
            return Some(vec![number; layers]);
        }
        let (index, _) = self.find(key).filter(|&(_, kind)| kind == sys::GGUF_TYPE_ARRAY)?;
        let raw = self.0;
        // SAFETY: the entry is an array, whose data is asked for only if it is of plain values, and
        // has at least `layers` of them.
        unsafe {
            let read: unsafe fn(*const u8, usize) -> u32 = match sys::gguf_get_arr_type(raw, index)
            {
                sys::GGUF_TYPE_BOOL => |data, at| data.add(at).read().into(),
                sys::GGUF_TYPE_INT32 | sys::GGUF_TYPE_UINT32 => {
                    |data, at| data.cast::<u32>().add(at).read_unaligned()
                }
                _ => return None,
            };
            let data = sys::gguf_get_arr_data(raw, index).cast();
            (sys::gguf_get_arr_n(raw, index) >= layers)
                .then(|| (0..layers).map(|layer| read(data, layer)).collect())
        }
    }

    pub fn has_tensor(&self, name: &CStr) -> bool {
        // SAFETY: the context is live, and the name is NUL-terminated.
        unsafe { sys::gguf_find_tensor(self.0, name.as_ptr()) >= 0 }
    }

    pub fn tensors(&self) -> impl Iterator<Item = TensorEntry<'_>> {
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

    pub fn raw(&self) -> *mut sys::gguf_context {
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
