//! The files that Jet reads and writes.
//!
//! [`Rows`] reads requests, or states to ask fixed questions about, from any `Read`. It holds one
//! row at a time, and a bad row fails alone.

mod columns;
mod decoding;
mod framing;
mod images;
mod labels;
mod legacy;
mod options;
mod output;
mod rows;
mod table;
mod text;
mod values;

pub use images::{ImageLimits, ImageLoader, LoadedImage};
pub use options::{
    Columns, Encoding, Header, InputFormat, LabelColumn, Questions, ReadOptions, read_questions,
};
pub use output::{Finished, OutputFormat, RowEncoder, count_finished};
pub use rows::{Row, Rows};
