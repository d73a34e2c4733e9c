//! A tensor of floats as rows at equal distances.

use std::slice;

use llama_cpp_sys_2 as sys;

use super::tensor::Tensor;

#[derive(Debug, Clone, Copy)]
pub(super) struct FloatRows {
    pub tensor: Tensor,
    pub width: usize,
    pub count: usize,
    /// In bytes.
    stride: usize,
}

impl FloatRows {
    /// A row is the first dimension.
    pub fn of(tensor: Tensor) -> Option<Self> {
        Self::spanning(1, tensor)
    }

    /// A row is so many dimensions.
    pub fn spanning(dimensions: usize, tensor: Tensor) -> Option<Self> {
        let (sizes, strides) = (tensor.sizes(), tensor.strides());
        // The stride of the first dimension that is in use, if each later one goes on where it
        // ends.
        let stride_of = |range: std::ops::Range<usize>, otherwise: usize| {
            let used: Vec<_> = range.filter(|&at| sizes[at] > 1).collect();
            let is_even = used.windows(2).all(|it| strides[it[1]] == strides[it[0]] * sizes[it[0]]);
            is_even.then(|| used.first().map_or(otherwise, |&at| strides[at]))
        };
        let width: usize = sizes[..dimensions].iter().product();
        let stride = stride_of(dimensions..4, width * size_of::<f32>())?;
        let suits = tensor.kind() == sys::GGML_TYPE_F32
            && tensor.count() > 0
            && tensor.is_plain()
            && stride_of(0..dimensions, size_of::<f32>())? == size_of::<f32>()
            && stride >= width * size_of::<f32>();
        suits.then(|| Self { tensor, width, count: tensor.count() / width, stride })
    }

    /// Whether both are the same rows of memory.
    pub fn coincides_with(&self, other: &Self) -> bool {
        let place = |it: &Self| (it.tensor.data(), it.width, it.count, it.stride);
        place(self) == place(other)
    }

    /// Whether a row of one can share memory with another row of the other.
    pub fn crosses(&self, other: &Self) -> bool {
        self.tensor.overlaps(other.tensor) && !self.coincides_with(other)
    }

    /// A single row stands for all.
    fn start(&self, row: usize) -> *mut f32 {
        self.tensor.data().wrapping_add(row % self.count * self.stride).cast()
    }

    /// # Safety
    /// Nothing writes to the row during `'a`.
    pub unsafe fn row<'a>(&self, row: usize) -> &'a [f32] {
        // SAFETY: the row is within the tensor, and the caller vouches for the rest.
        unsafe { slice::from_raw_parts(self.start(row), self.width) }
    }

    /// # Safety
    /// Nothing else uses the row during this call.
    pub unsafe fn write(&self, row: usize, values: &[f32]) {
        // SAFETY: the row is within the tensor, and the caller has it alone.
        unsafe { slice::from_raw_parts_mut(self.start(row), self.width) }.copy_from_slice(values);
    }
}
