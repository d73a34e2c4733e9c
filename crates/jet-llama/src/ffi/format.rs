//! The formats that Jet's kernels read and its importer writes, as ggml's types.

use jet_kernels::Format;
use llama_cpp_sys_2 as sys;

pub(super) fn ggml_type(format: Format) -> sys::ggml_type {
    match format {
        Format::F32 => sys::GGML_TYPE_F32,
        Format::F16 => sys::GGML_TYPE_F16,
        Format::BF16 => sys::GGML_TYPE_BF16,
        Format::Q8_0 => sys::GGML_TYPE_Q8_0,
        Format::Q5_0 => sys::GGML_TYPE_Q5_0,
        Format::Q5_1 => sys::GGML_TYPE_Q5_1,
        Format::Q4_0 => sys::GGML_TYPE_Q4_0,
        Format::Q4_1 => sys::GGML_TYPE_Q4_1,
        Format::Q6K => sys::GGML_TYPE_Q6_K,
        Format::Q5K => sys::GGML_TYPE_Q5_K,
        Format::Q4K => sys::GGML_TYPE_Q4_K,
        Format::Q3K => sys::GGML_TYPE_Q3_K,
        Format::IQ4NL => sys::GGML_TYPE_IQ4_NL,
        Format::IQ4XS => sys::GGML_TYPE_IQ4_XS,
        Format::MXFP4 => sys::GGML_TYPE_MXFP4,
    }
}

pub(super) fn format_of(kind: sys::ggml_type) -> Option<Format> {
    Format::ALL.into_iter().find(|&format| ggml_type(format) == kind)
}
