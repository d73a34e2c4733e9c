//! Writing answers and other files.

mod atomic;
mod draft;
mod encoder;
mod file;
mod format;
mod journal;
mod kind;
mod outputs;
mod parquet;
mod review;
mod table;
mod workbook;

pub use atomic::AtomicFile;
pub(crate) use draft::replace;
pub use encoder::RowEncoder;
pub use file::OutputFile;
pub use format::{OutputFormat, WriteOptions};
pub(crate) use journal::Journal;
pub(crate) use kind::holds_something;
pub use kind::{FileKind, Replacing};
pub use outputs::Outputs;
pub use review::Review;
pub use table::ExtraColumns;
