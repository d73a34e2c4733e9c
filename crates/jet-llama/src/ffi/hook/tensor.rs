//! ggml's tensors as slices.

use std::slice;

use jet_kernels::Rows;
use llama_cpp_sys_2 as sys;

/// Everything from a tensor's first value to its last, with any gaps that its strides leave.
///
/// # Safety
/// `tensor` is allocated on the CPU and holds `T`s, and nothing writes to that span during `'a`.
pub(super) unsafe fn values<'a, T>(tensor: *const sys::ggml_tensor) -> &'a [T] {
    // SAFETY: `ggml_nbytes` measures the span, and the caller vouches for the rest.
    unsafe {
        slice::from_raw_parts((*tensor).data.cast(), sys::ggml_nbytes(tensor) / size_of::<T>())
    }
}

/// # Safety
/// `node` is allocated on the CPU and holds floats, and nothing else uses them during `'a`.
pub(super) unsafe fn output<'a>(node: *mut sys::ggml_tensor) -> &'a mut [f32] {
    // SAFETY: `ggml_nbytes` measures the memory, and the caller vouches for the rest.
    unsafe {
        slice::from_raw_parts_mut((*node).data.cast(), sys::ggml_nbytes(node) / size_of::<f32>())
    }
}

/// Whether a tensor is rows of neighbouring values of this type, by position and head.
///
/// # Safety
/// `tensor` is live.
pub(super) unsafe fn has_rows_of(tensor: *const sys::ggml_tensor, kind: sys::ggml_type) -> bool {
    // SAFETY: the caller vouches for the tensor, and the size is a table look-up.
    let (tensor, size) = unsafe { (&*tensor, sys::ggml_type_size(kind)) };
    tensor.type_ == kind
        && tensor.nb[0] == size
        && tensor.nb.iter().all(|stride| stride.is_multiple_of(size))
        && tensor.ne[3] == 1
}

/// # Safety
/// As for [`values`], and the tensor [has rows of](has_rows_of) `T`.
pub(super) unsafe fn rows<'a, T>(tensor: *const sys::ggml_tensor) -> Rows<'a, T> {
    // SAFETY: the caller vouches for the tensor.
    let (values, sizes, strides) = unsafe { (values(tensor), (*tensor).ne, (*tensor).nb) };
    let [width, positions, heads, _] = sizes.map(|size| size as usize);
    let [_, position_stride, head_stride, _] = strides.map(|bytes| bytes / size_of::<T>());
    Rows { values, width, positions, heads, position_stride, head_stride }
}
