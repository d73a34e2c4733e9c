//! A scratch buffer that each kernel reuses, as numbers of any type.

use std::slice;

use bytemuck::Pod;

#[derive(Clone, Copy)]
#[repr(C, align(64))]
struct Line([u8; 64]);

#[derive(Default)]
pub(crate) struct Scratch(Vec<Line>);

impl Scratch {
    /// A slice of `count` values. They are as they were left, unless the buffer had to grow.
    pub fn take<T: Pod>(&mut self, count: usize) -> &mut [T] {
        const { assert!(align_of::<T>() <= align_of::<Line>()) };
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
