//! Writing answers.

mod encoder;
mod file;
mod format;
mod table;

pub use encoder::RowEncoder;
pub use file::OutputFile;
pub use format::{OutputFormat, WriteOptions};
pub(crate) use table::as_text;
