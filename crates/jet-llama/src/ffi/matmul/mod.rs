//! Jet's own matrix product for Q8_0 weights on x86, put into llama.cpp's graphs.
//!
//! Scoring is nearly all matrix products over large batches, and llama.cpp has a blocked x86 kernel
//! for its 4-bit formats but not for Q8_0. The scheduler shows each node to a callback just before
//! it runs the graph. The callback here turns suitable products into ggml custom operations, which
//! then run on llama.cpp's own worker threads. The weights stay where they are, mapped from disk.

#[cfg(target_arch = "x86_64")]
mod avx2;
#[cfg(target_arch = "x86_64")]
mod hook;
#[cfg(target_arch = "x86_64")]
mod kernel;
#[cfg(target_arch = "x86_64")]
mod vnni;

#[cfg(target_arch = "x86_64")]
pub(super) use hook::Hook;

/// Other processors keep llama.cpp's kernels.
#[cfg(not(target_arch = "x86_64"))]
pub(super) enum Hook {}

#[cfg(not(target_arch = "x86_64"))]
impl Hook {
    pub fn new(_: &super::model::Placement) -> Option<Self> {
        None
    }

    pub fn callback(
        &self,
    ) -> (llama_cpp_sys_2::ggml_backend_sched_eval_callback, *mut std::ffi::c_void) {
        match *self {}
    }
}
