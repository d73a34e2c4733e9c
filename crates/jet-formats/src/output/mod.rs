//! Writing answers.

mod encoder;
mod file;
mod format;
mod review;
mod table;

pub use encoder::RowEncoder;
pub use file::OutputFile;
pub use format::{OutputFormat, WriteOptions};
pub use review::Review;
pub use table::ExtraColumns;
pub(crate) use table::as_text;
