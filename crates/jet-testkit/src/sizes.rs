//! The sizes that all tiny models share.

pub(crate) const WIDTH: usize = 128;
pub(crate) const HEAD: usize = 64;
pub(crate) const HEADS: usize = WIDTH / HEAD;
pub(crate) const INNER: usize = 128;
pub(crate) const SLIDING_WINDOW: usize = 16;
pub(crate) const EXPERTS: usize = 4;
