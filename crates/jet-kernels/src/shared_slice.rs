//! A slice of which several threads write different parts.

use std::marker::PhantomData;
use std::slice;

/// The parts interleave and are handed out while the threads run, so `split_at_mut` cannot serve.
#[derive(Clone, Copy)]
pub struct SharedSlice<'a, T> {
    start: *mut T,
    length: usize,
    borrow: PhantomData<&'a mut [T]>,
}

// SAFETY: it stands for a `&mut [T]`, and its methods' callers keep the threads apart.
unsafe impl<T: Send + Sync> Sync for SharedSlice<'_, T> {}

impl<'a, T> SharedSlice<'a, T> {
    pub fn new(values: &'a mut [T]) -> Self {
        Self { start: values.as_mut_ptr(), length: values.len(), borrow: PhantomData }
    }

    /// For memory that serves another purpose until a kernel begins to write it.
    ///
    /// # Safety
    /// So many values from `start` on are valid during `'a`, and nothing else uses them from the
    /// first write to the end of the kernel.
    pub unsafe fn from_raw_parts(start: *mut T, length: usize) -> Self {
        Self { start, length, borrow: PhantomData }
    }

    pub(crate) fn length(&self) -> usize {
        self.length
    }

    /// # Safety
    /// Nothing else reads or writes that part while the result is in use.
    #[inline]
    pub(crate) unsafe fn part(self, start: usize, length: usize) -> &'a mut [T] {
        assert!(length <= self.length && start <= self.length - length);
        // SAFETY: the part is within the slice, and the caller has it alone.
        unsafe { slice::from_raw_parts_mut(self.start.add(start), length) }
    }

    /// # Safety
    /// Every write to a part happened before this call.
    pub(crate) unsafe fn whole(self) -> &'a [T] {
        // SAFETY: the slice is borrowed for `'a`, and the caller vouches that it no longer changes.
        unsafe { slice::from_raw_parts(self.start, self.length) }
    }
}
