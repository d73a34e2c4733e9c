//! Writing answers and other files.

mod atomic;
mod draft;
mod encoder;
mod file;
mod format;
mod kind;
mod outputs;
mod review;
mod table;

pub use atomic::AtomicFile;
pub(crate) use draft::replace;
pub use encoder::RowEncoder;
pub use file::OutputFile;
pub use format::{OutputFormat, WriteOptions};
pub(crate) use kind::holds_something;
pub use kind::{FileKind, Replacing};
pub use outputs::Outputs;
pub use review::Review;
pub use table::ExtraColumns;
