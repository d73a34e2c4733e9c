//! Tables whose cells have types: workbooks and Parquet. Their rows are read as a CSV file's would be.

pub mod cell;
pub mod parquet;
mod repeats;
mod table;
pub mod workbook;

pub use table::{Schema, TypedRows, TypedTable};
