//! Counts the rows that a measuring command cannot use, and names the first few.

use jet_formats::Row;

/// One mistake often fails every row of a file.
const SHOWN: usize = 10;

#[derive(Default)]
pub struct LeftOut(usize);

impl LeftOut {
    /// The `reason` starts with the row's line.
    pub fn add_row(&mut self, reason: impl std::fmt::Display, Row { sheet_row, id, .. }: &Row) {
        let id = id.as_ref().map(|id| format!(", {id:?}")).unwrap_or_default();
        let name = sheet_row.map(|row| format!(" (row {row}{id})")).unwrap_or_default();
        self.add(format_args!("{reason}{name}"));
    }

    pub fn add(&mut self, reason: impl std::fmt::Display) {
        self.0 += 1;
        if self.0 <= SHOWN {
            tracing::warn!("Left out {reason}");
        }
    }

    /// How many there were. It says how many were not named.
    pub fn finish(self) -> usize {
        if self.0 > SHOWN {
            tracing::warn!("{} more rows were left out", self.0 - SHOWN);
        }
        self.0
    }
}
