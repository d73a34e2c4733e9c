//! Writing answers.

mod encoder;
mod file;
mod table;

pub use encoder::{OutputFormat, RowEncoder};
pub use file::OutputFile;
