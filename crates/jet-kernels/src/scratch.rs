//! Memory that is used again by each computation, as numbers of any kind.

use std::slice;

/// # Safety
/// The type has no padding, any bits are a valid value, and its alignment is at most 64.
pub(crate) unsafe trait Plain: Copy + Send + Sync + 'static {}

// SAFETY: a number.
unsafe impl Plain for u8 {}
// SAFETY: a number.
unsafe impl Plain for u16 {}
// SAFETY: a number.
unsafe impl Plain for u32 {}
// SAFETY: a number.
unsafe impl Plain for f32 {}
// SAFETY: an array has no gaps.
unsafe impl<T: Plain, const N: usize> Plain for [T; N] {}

#[inline(always)]
pub(crate) fn bytes_of<T: Plain>(values: &[T]) -> &[u8] {
    // SAFETY: all bytes of plain values are set.
    unsafe { slice::from_raw_parts(values.as_ptr().cast(), size_of_val(values)) }
}

#[inline(always)]
pub(crate) fn bytes_of_mut<T: Plain>(values: &mut [T]) -> &mut [u8] {
    // SAFETY: all bytes of plain values are set, and any others are as valid.
    unsafe { slice::from_raw_parts_mut(values.as_mut_ptr().cast(), size_of_val(values)) }
}

/// # Panics
/// If the bytes are not aligned for `T`.
#[inline]
pub(crate) fn bytes_as<T: Plain>(bytes: &[u8]) -> &[T] {
    assert!(bytes.as_ptr().cast::<T>().is_aligned());
    // SAFETY: the values are aligned and within the bytes, and any bits are valid.
    unsafe { slice::from_raw_parts(bytes.as_ptr().cast(), bytes.len() / size_of::<T>()) }
}

/// # Panics
/// If the bytes are not aligned for `T`.
pub(crate) fn bytes_as_mut<T: Plain>(bytes: &mut [u8]) -> &mut [T] {
    assert!(bytes.as_ptr().cast::<T>().is_aligned());
    // SAFETY: the values are aligned and within the bytes, and any bits are valid for both types.
    unsafe { slice::from_raw_parts_mut(bytes.as_mut_ptr().cast(), bytes.len() / size_of::<T>()) }
}

#[derive(Clone, Copy)]
#[repr(C, align(64))]
struct Line([u8; 64]);

#[derive(Default)]
pub(crate) struct Scratch(Vec<Line>);

impl Scratch {
    /// Room for `count` values. They are as they were left, unless the room had to grow.
    pub fn take<T: Plain>(&mut self, count: usize) -> &mut [T] {
        let lines = count.strict_mul(size_of::<T>()).div_ceil(size_of::<Line>());
        if self.0.len() < lines {
            // Freed first, so that the old and the new never take memory together.
            self.0 = Vec::new();
            self.0 = vec![Line([0; 64]); lines];
        }
        // SAFETY: the lines are enough and aligned, and any bits are valid for both types.
        unsafe { slice::from_raw_parts_mut(self.0.as_mut_ptr().cast(), count) }
    }
}
