//! Starts llama.cpp once, and routes its log.

use std::ffi::{CStr, CString, c_char, c_void};
use std::path::Path;
use std::sync::Once;

use jet_core::{Error, ErrorCode};
use llama_cpp_2::llama_backend::LlamaBackend;
use llama_cpp_sys_2 as sys;

use super::log;

/// Must succeed before any other call into llama.cpp.
pub(crate) fn start() -> Result<(), Error> {
    check_processor()?;
    static STARTED: Once = Once::new();
    STARTED.call_once(|| {
        // SAFETY: `log` is callable from any thread and ignores its user data; `Once` keeps these
        // writes to llama.cpp's globals from racing with each other.
        unsafe {
            sys::llama_log_set(Some(log), std::ptr::null_mut());
            #[cfg(feature = "vision")]
            sys::mtmd_helper_log_set(Some(log), std::ptr::null_mut());
        }
        // It fails only if the host program has started the backend, which serves as well. Dropping
        // the value lets a host start it later, and frees only tables that are remade on demand.
        drop(LlamaBackend::init());
    });
    Ok(())
}

/// The x86 kernels are compiled for AVX2, and would otherwise die on an illegal instruction.
fn check_processor() -> Result<(), Error> {
    #[cfg(target_arch = "x86_64")]
    if option_env!("GGML_AVX2") != Some("OFF") && !is_x86_feature_detected!("avx2") {
        let message = "this build of Jet needs a processor with AVX2, and this one has none";
        return Err(Error::new(ErrorCode::Unsupported, message));
    }
    Ok(())
}

/// `llama_cpp_2::send_logs_to_tracing` cannot serve: it keeps llama.cpp's levels, which would show
/// its many notes to every user, and it gives no way to quote the line that explains a failure.
unsafe extern "C" fn log(level: sys::ggml_log_level, text: *const c_char, _: *mut c_void) {
    // SAFETY: llama.cpp passes a NUL-terminated string that lives through this call.
    log::write(level, &unsafe { string(text) }.unwrap_or_default());
}

/// Runs a call that returns none on failure, and joins `what` with the reason that it logged.
pub(super) fn explained<T>(
    code: ErrorCode,
    what: impl std::fmt::Display,
    call: impl FnOnce() -> Option<T>,
) -> Result<T, Error> {
    log::take_first_error();
    call().ok_or_else(|| match log::take_first_error() {
        Some(reason) => Error::new(code, format!("{what} ({reason})")),
        None => Error::new(code, what.to_string()),
    })
}

/// Adds what to do about a file that llama.cpp could not read to its end.
pub(super) fn with_download_advice(error: Error) -> Error {
    let signs = [
        "incomplete",
        "failed to read",
        "unable to read",
        "file bounds",
        "end of file",
        "remaining file",
    ];
    if !signs.iter().any(|sign| error.message().contains(sign)) {
        return error;
    }
    let repair = "the file seems cut short or damaged: download it again, or if Jet cached it, \
                  run `jet pull` with its model's name";
    Error::new(error.code(), format!("{error}; {repair}"))
}

/// Copies a C string.
///
/// # Safety
/// `text` is null, or points to a NUL-terminated string.
pub(super) unsafe fn string(text: *const c_char) -> Option<String> {
    // SAFETY: it is not null, and the caller vouches for the rest.
    (!text.is_null()).then(|| unsafe { CStr::from_ptr(text) }.to_string_lossy().into_owned())
}

pub(super) fn c_path(path: &Path) -> Result<CString, Error> {
    CString::new(path.as_os_str().as_encoded_bytes()).map_err(|_| {
        Error::new(ErrorCode::ModelUnavailable, format!("{path:?} holds a NUL character"))
    })
}
