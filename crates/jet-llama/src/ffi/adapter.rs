//! A LoRA adapter, which llama.cpp adds to a model's matrix products.

use std::ffi::CStr;
use std::ops::Range;
use std::ptr::NonNull;

use jet_core::{Error, ErrorCode};
use llama_cpp_sys_2 as sys;

use super::library::explained;

/// It lives as long as its model, which frees it.
pub(super) struct Adapter {
    pub raw: NonNull<sys::llama_adapter_lora>,
    /// The layers, counted from 0, whose feed-forward blocks it was trained without.
    pub skipped_blocks: Range<usize>,
}

/// Loads the adapter in a GGUF file.
///
/// # Safety
/// `model` is live and has its weights, and nothing else is using it.
pub(super) unsafe fn load(model: *mut sys::llama_model, file: &[u8]) -> Result<Adapter, Error> {
    // SAFETY: the caller vouches for the model.
    let raw = explained(ErrorCode::ModelUnavailable, "cannot load the adapter", || unsafe {
        NonNull::new(read(model, file)?)
    })?;
    let number = |key: &CStr| {
        let mut text = [0_u8; 16];
        let buffer = text.as_mut_ptr().cast();
        // SAFETY: the adapter is live, and the buffer comes with its length.
        unsafe { sys::llama_adapter_meta_val_str(raw.as_ptr(), key.as_ptr(), buffer, text.len()) };
        CStr::from_bytes_until_nul(&text).ok()?.to_str().ok()?.parse().ok()
    };
    let start = number(c"jet.skipped_feed_forward.start").unwrap_or(0);
    let end = number(c"jet.skipped_feed_forward.end").unwrap_or(0);
    Ok(Adapter { raw, skipped_blocks: start..end })
}

/// From memory, so that Jet runs where it may write nothing.
#[cfg(unix)]
unsafe fn read(model: *mut sys::llama_model, file: &[u8]) -> Option<*mut sys::llama_adapter_lora> {
    // SAFETY: the stream only reads the bytes, and is closed while they live. llama.cpp copies what
    // it needs, and leaves the stream open.
    unsafe {
        let stream = libc::fmemopen(file.as_ptr().cast_mut().cast(), file.len(), c"r".as_ptr());
        let stream = NonNull::new(stream)?.as_ptr();
        let adapter = sys::llama_adapter_lora_init_from_file_ptr(model, stream.cast());
        libc::fclose(stream);
        Some(adapter)
    }
}

#[cfg(not(unix))]
unsafe fn read(model: *mut sys::llama_model, file: &[u8]) -> Option<*mut sys::llama_adapter_lora> {
    let path = tempfile::NamedTempFile::new().ok()?.into_temp_path();
    std::fs::write(&path, file).ok()?;
    let name = super::library::c_path(&path).ok()?;
    // SAFETY: the name is NUL-terminated, and the caller vouches for the model.
    Some(unsafe { sys::llama_adapter_lora_init(model, name.as_ptr()) })
}
