//! What the readers of workbooks and Parquet give.

use std::fs::File;
use std::io;
use std::sync::Arc;

use super::cell::ColumnType;
use crate::table::TableRow;

pub type TypedRows = Box<dyn Iterator<Item = io::Result<TableRow>> + Send>;

pub struct TypedTable {
    /// Numbered as a spreadsheet shows them. The first of a Parquet file has its columns' names.
    pub rows: TypedRows,
    /// The number of the last.
    pub last_row: u64,
    pub schema: Schema,
}

/// What an output needs in order to give the input's columns their types again.
#[derive(Clone, Default)]
pub struct Schema {
    /// By column, where the text of its cells would not show it.
    pub types: Vec<Option<ColumnType>>,
    /// The input, if it is Parquet, whose columns can be copied as they are.
    pub parquet: Option<Arc<File>>,
}
