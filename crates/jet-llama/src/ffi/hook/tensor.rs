//! ggml's tensors, as far as the hook reads them.

use std::ffi::CStr;
use std::ops::Range;
use std::ptr::NonNull;
use std::slice;

use bytemuck::{Pod, pod_collect_to_vec};
use jet_kernels::Rows;
use llama_cpp_sys_2 as sys;

/// The flag without which ggml skips a node.
pub(super) const COMPUTE: i32 = sys::GGML_TENSOR_FLAG_COMPUTE as i32;

/// A tensor of the graph that is running.
#[derive(Debug, Clone, Copy, PartialEq, Eq, Hash)]
pub(super) struct Tensor(NonNull<sys::ggml_tensor>);

// SAFETY: its description changes only between steps, and its data is behind unsafe methods.
unsafe impl Sync for Tensor {}

impl Tensor {
    /// # Safety
    /// `raw` is null, or a tensor of an allocated graph on the CPU. Neither the result nor any
    /// tensor reached from it is used after that graph has run.
    pub unsafe fn new(raw: *mut sys::ggml_tensor) -> Option<Self> {
        NonNull::new(raw).map(Self)
    }

    pub fn raw(self) -> *mut sys::ggml_tensor {
        self.0.as_ptr()
    }

    fn read<T>(self, field: impl FnOnce(&sys::ggml_tensor) -> T) -> T {
        // SAFETY: the tensor is live, and nothing writes to its description during this call.
        field(unsafe { self.0.as_ref() })
    }

    pub fn operation(self) -> sys::ggml_op {
        self.read(|it| it.op)
    }

    pub fn parameters(self) -> [i32; 16] {
        self.read(|it| it.op_params)
    }

    pub fn kind(self) -> sys::ggml_type {
        self.read(|it| it.type_)
    }

    pub fn is_computed(self) -> bool {
        self.read(|it| it.flags & COMPUTE != 0)
    }

    pub fn sizes(self) -> [usize; 4] {
        self.read(|it| it.ne.map(|size| size as usize))
    }

    /// In bytes.
    pub fn strides(self) -> [usize; 4] {
        self.read(|it| it.nb)
    }

    pub fn count(self) -> usize {
        self.sizes().into_iter().product()
    }

    /// The matrix work that the node stands for. Attention counts every cell, seen or not.
    pub fn multiplications(self) -> u64 {
        let sizes = |source| self.source(source).map_or([0; 4], Self::sizes);
        let count = match self.operation() {
            sys::GGML_OP_MUL_MAT | sys::GGML_OP_MUL_MAT_ID => self.count() * sizes(0)[0],
            sys::GGML_OP_FLASH_ATTN_EXT => {
                (self.source(0).map_or(0, Self::count) + self.count()) * sizes(1)[1]
            }
            _ => 0,
        };
        count as u64
    }

    pub fn source(self, index: usize) -> Option<Self> {
        NonNull::new(self.read(|it| it.src[index])).map(Self)
    }

    pub fn sources(self) -> impl Iterator<Item = Self> {
        self.read(|it| it.src).into_iter().filter_map(NonNull::new).map(Self)
    }

    /// The tensor whose memory this is: itself, unless it is a view.
    pub fn owner(self) -> Self {
        NonNull::new(self.read(|it| it.view_src)).map_or(self, Self)
    }

    pub fn data(self) -> *mut u8 {
        self.read(|it| it.data.cast())
    }

    /// The addresses from its first value to its last, with any gaps that its strides leave.
    pub fn span(self) -> Range<usize> {
        // SAFETY: the tensor is live.
        self.data().addr()..self.data().addr() + unsafe { sys::ggml_nbytes(self.raw()) }
    }

    pub fn overlaps(self, other: Self) -> bool {
        let (a, b) = (self.span(), other.span());
        a.start < b.end && b.start < a.end
    }

    pub fn is_contiguous(self) -> bool {
        // SAFETY: the tensor is live.
        unsafe { sys::ggml_is_contiguous(self.raw()) }
    }

    /// Whether its bytes are in ordinary memory, as its type defines them. Weights that llama.cpp
    /// has repacked for another kernel carry `extra`.
    pub fn is_plain(self) -> bool {
        let (buffer, extra) = self.owner().read(|it| (it.buffer, it.extra));
        // SAFETY: a tensor's buffer outlives it.
        extra.is_null() && !buffer.is_null() && unsafe { sys::ggml_backend_buffer_is_host(buffer) }
    }

    /// Whether it is weights that are mapped from their file.
    pub fn is_mapped(self) -> bool {
        let buffer = self.read(|it| it.buffer);
        // SAFETY: a tensor's buffer outlives it, and the name is a constant.
        !buffer.is_null()
            && unsafe { CStr::from_ptr(sys::ggml_backend_buffer_name(buffer)) } == c"CPU_Mapped"
    }

    pub fn is_named(self, name: &CStr) -> bool {
        // SAFETY: the tensor is live, and its name ends in a NUL.
        name == unsafe { CStr::from_ptr(sys::ggml_get_name(self.raw())) }
    }

    /// Everything in its span.
    ///
    /// # Safety
    /// The tensor holds `T`s, and nothing writes to them during `'a`.
    pub unsafe fn values<'a, T>(self) -> &'a [T] {
        if self.count() == 0 {
            return &[];
        }
        // SAFETY: the span is allocated, and the caller vouches for the rest.
        unsafe { slice::from_raw_parts(self.data().cast(), self.span().len() / size_of::<T>()) }
    }

    /// The values of an input or a parameter of this type, which are there before the graph runs.
    pub fn leaf_values<T: Pod>(self, kind: sys::ggml_type) -> Option<Vec<T>> {
        let is_leaf = self.operation() == sys::GGML_OP_NONE && self.owner() == self;
        // SAFETY: any tensor holds bytes, and no node runs while the hook looks at the graph.
        (is_leaf && self.kind() == kind && self.is_contiguous())
            .then(|| pod_collect_to_vec(unsafe { self.values::<u8>() }))
    }

    /// Whether it is rows of neighbouring values, by position and head, that are whole `T`s apart.
    pub fn has_rows_of<T>(self) -> bool {
        // SAFETY: a table look-up by a valid type.
        self.strides()[0] == unsafe { sys::ggml_type_size(self.kind()) }
            && self.strides().iter().all(|stride| stride.is_multiple_of(size_of::<T>()))
            && self.sizes()[3] == 1
    }

    /// # Safety
    /// As for [`values`](Self::values), and the tensor [has rows of](Self::has_rows_of) `T`.
    pub unsafe fn rows<'a, T>(self) -> Rows<'a, T> {
        let [columns, positions, heads, _] = self.sizes();
        let [_, position_stride, head_stride, _] = self.strides().map(|it| it / size_of::<T>());
        // SAFETY: a tensor's rows are whole blocks of its type, and the caller vouches for the
        // rest.
        let (values, bytes) =
            unsafe { (self.values(), sys::ggml_row_size(self.kind(), columns as i64)) };
        let width = bytes / size_of::<T>();
        Rows { values, width, positions, heads, position_stride, head_stride }
    }
}

/// A parameter that the hook does not know must be unset, or the node is left to llama.cpp.
pub(super) fn unset(parameters: &[i32]) -> bool {
    parameters.iter().all(|&parameter| parameter == 0)
}

pub(super) fn float(parameter: i32) -> f32 {
    f32::from_bits(parameter.cast_unsigned())
}
