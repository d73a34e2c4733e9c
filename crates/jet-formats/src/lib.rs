//! The files that Jet reads and writes.
//!
//! [`Rows`] reads requests, or states to ask fixed questions about, from any `Read`. It holds one
//! row at a time, and a bad row fails alone. A [`Destination`] writes their answers, and continues an
//! output that an earlier run left.

mod columns;
mod decoding;
mod destination;
mod faults;
mod framing;
mod images;
mod input;
mod labels;
mod legacy;
mod names;
mod options;
mod output;
mod resume;
mod row;
mod rows;
mod stream;
mod table;
mod text;
mod values;

pub use destination::{Destination, WriteOptions};
pub use images::ImageLoader;
pub use input::{Input, unless_dash};
pub use options::{
    Columns, Encoding, Header, InputFormat, LabelColumn, Notice, Questions, ReadOptions,
    read_questions,
};
pub use output::{OutputFile, OutputFormat, RowEncoder};
pub use resume::{Finished, count_finished};
pub use row::Row;
pub use rows::Rows;
