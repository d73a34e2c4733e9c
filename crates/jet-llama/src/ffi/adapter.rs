//! A low-rank adapter, which llama.cpp adds to a model's products.

use std::ops::Range;
use std::ptr::NonNull;

use jet_core::{Error, ErrorCode};
use llama_cpp_sys_2 as sys;

use super::header::Header;
use super::library::explained;

/// The layers, counted from 0, whose feed-forward blocks the adapter in a GGUF file does without.
pub(super) fn skipped_blocks(file: &[u8]) -> Result<Range<usize>, Error> {
    let header = Header::parse(file)?;
    let number = |key| header.number(key).unwrap_or(0) as usize;
    Ok(number("jet.skipped_feed_forward.start")..number("jet.skipped_feed_forward.end"))
}

/// Loads a GGUF file's adapter. The model frees it.
///
/// # Safety
/// `model` is live and has its weights, and nothing else is using it.
pub(super) unsafe fn load(
    model: *mut sys::llama_model,
    file: &[u8],
) -> Result<NonNull<sys::llama_adapter_lora>, Error> {
    // SAFETY: the caller vouches for the model.
    explained(ErrorCode::ModelUnavailable, "cannot load the adapter", || unsafe {
        NonNull::new(read(model, file)?)
    })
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
