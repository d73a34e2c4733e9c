//! Jet's own x86 kernels, put into llama.cpp's graphs.
//!
//! Scoring is nearly all matrix products over large batches, and attention under a tree's mask.
//! llama.cpp has no blocked x86 product for Q8_0, and its attention works through cells that most
//! of a batch cannot see. The scheduler shows each node to a callback just before it runs the
//! graph. The callback here turns suitable nodes into ggml custom operations, which then run on
//! llama.cpp's own worker threads. The weights stay where they are, mapped from disk.

#[cfg(target_arch = "x86_64")]
mod attention;
#[cfg(target_arch = "x86_64")]
mod hook;
#[cfg(target_arch = "x86_64")]
mod product;

#[cfg(target_arch = "x86_64")]
pub(super) use hook::Hook;

/// Whether the AVX2 product and the attention can run.
#[cfg(target_arch = "x86_64")]
fn has_avx2() -> bool {
    is_x86_feature_detected!("avx2")
        && is_x86_feature_detected!("fma")
        && is_x86_feature_detected!("f16c")
}

/// Reinterprets plain numbers as vectors, or the reverse. The compiler checks the sizes.
#[cfg(target_arch = "x86_64")]
macro_rules! cast {
    ($value:expr, $from:ty => $to:ty) => {{
        let value = $value;
        // SAFETY: both types are integers, floats or vectors of them, for which any bits are valid.
        unsafe { std::mem::transmute::<$from, $to>(value) }
    }};
}
#[cfg(target_arch = "x86_64")]
use cast;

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
