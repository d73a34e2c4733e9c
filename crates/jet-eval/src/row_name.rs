//! How reports name a row, so that a person can find it.

use serde::Serialize;
use serde_json::Value;

#[derive(Debug, Clone, Default, Serialize)]
pub(crate) struct RowName {
    pub line: u64,
    /// In a spreadsheet.
    pub row: Option<u64>,
    pub request_id: Option<Value>,
    /// That, or else what the table's own column of ids has.
    pub id: Option<String>,
}

impl RowName {
    /// A table's header and rows, after those columns of a name that any row has.
    pub fn lead(
        header: &[&'static str],
        rows: Vec<(&Self, Vec<String>)>,
    ) -> (Vec<&'static str>, Vec<Vec<String>>) {
        type Column = (&'static str, fn(&RowName) -> Option<String>);
        let all: [Column; 3] = [
            ("line", |name| Some(name.line.to_string())),
            ("row", |name| name.row.map(|row| row.to_string())),
            ("id", |name| name.id.clone()),
        ];
        let used =
            || all.iter().filter(|(_, cell)| rows.iter().any(|(name, _)| cell(name).is_some()));
        let led = |(name, cells): &(&Self, Vec<String>)| {
            used().map(|(_, cell)| cell(name).unwrap_or_default()).chain(cells.clone()).collect()
        };
        (
            used().map(|(title, _)| *title).chain(header.iter().copied()).collect(),
            rows.iter().map(led).collect(),
        )
    }
}
