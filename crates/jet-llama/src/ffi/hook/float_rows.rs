//! A tensor of floats as numbered rows.

use std::ops::Range;
use std::slice;

use llama_cpp_sys_2 as sys;

use super::tensor::Tensor;

/// The size of each dimension and its stride in bytes, from the innermost on.
type Levels = [(usize, usize); 4];

const NO_LEVEL: (usize, usize) = (1, 0);

#[derive(Debug, Clone, Copy)]
pub(super) struct FloatRows {
    pub tensor: Tensor,
    pub width: usize,
    pub count: usize,
    levels: Levels,
}

impl FloatRows {
    /// A row is the first dimension.
    pub fn of(tensor: Tensor) -> Option<Self> {
        Self::spanning(1, tensor)
    }

    /// A row is so many dimensions. Rows may lie at any distances, since otherwise a node would
    /// suit Jet's kernels only in a batch of one token, which would then be rounded differently.
    pub fn spanning(dimensions: usize, tensor: Tensor) -> Option<Self> {
        let [(width, step), NO_LEVEL, ..] = levels(tensor, 0..dimensions) else { return None };
        let suits = tensor.kind() == sys::GGML_TYPE_F32
            && tensor.count() > 0
            && tensor.is_plain()
            && (width == 1 || step == size_of::<f32>());
        let levels = levels(tensor, dimensions..4);
        suits.then(|| Self { tensor, width, count: tensor.count() / width, levels })
    }

    /// Whether both are the same rows of memory.
    pub fn coincides_with(&self, other: &Self) -> bool {
        let place = |it: &Self| (it.tensor.data(), it.width, it.levels);
        place(self) == place(other)
    }

    /// Whether a row of one can share memory with another row of the other.
    pub fn crosses(&self, other: &Self) -> bool {
        self.tensor.overlaps(other.tensor) && !self.coincides_with(other)
    }

    /// A tensor of one row is broadcast to every `row`.
    fn start(&self, row: usize) -> *mut f32 {
        let (mut rest, mut offset) = (row, 0);
        for &(size, stride) in self.levels.iter().take_while(|&&level| level != NO_LEVEL) {
            (rest, offset) = (rest / size, offset + rest % size * stride);
        }
        self.tensor.data().wrapping_add(offset).cast()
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

/// Joins dimensions that go on where the one before ends, so that a reshape gives the same levels.
fn levels(tensor: Tensor, dimensions: Range<usize>) -> Levels {
    let (sizes, strides) = (tensor.sizes(), tensor.strides());
    let (mut levels, mut used) = ([NO_LEVEL; 4], 0);
    for at in dimensions.filter(|&at| sizes[at] > 1) {
        match levels[..used].last_mut() {
            Some((size, stride)) if *size * *stride == strides[at] => *size *= sizes[at],
            _ => (levels[used], used) = ((sizes[at], strides[at]), used + 1),
        }
    }
    levels
}
