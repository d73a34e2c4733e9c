//! A table, and its layout in a terminal.

use std::fmt;

use itertools::Itertools;
use serde::Serialize;

use crate::case::RowName;
use crate::text::excerpt;

const CELL_WIDTH: usize = 40;

#[derive(Serialize)]
pub(crate) struct Table {
    pub title: String,
    pub header: Vec<&'static str>,
    pub rows: Vec<Vec<String>>,
}

impl Table {
    /// A table of the input's rows. It starts with those parts of a name that any of them has.
    pub fn of_rows(
        title: String,
        header: &[&'static str],
        rows: Vec<(&RowName, Vec<String>)>,
    ) -> Self {
        let parts = |RowName { line, row, id, .. }: &RowName| {
            [Some(line.to_string()), row.map(|row| row.to_string()), id.clone()]
        };
        let used = (0..3)
            .filter(|&it| rows.iter().any(|(name, _)| parts(name)[it].is_some()))
            .collect_vec();
        let titles = used.iter().map(|&it| ["line", "row", "id"][it]);
        let named = |(name, cells)| {
            used.iter().map(|&it| parts(name)[it].take().unwrap_or_default()).chain(cells).collect()
        };
        let header = titles.chain(header.iter().copied()).collect();
        Self { title, header, rows: rows.into_iter().map(named).collect() }
    }
}

impl fmt::Display for Table {
    fn fmt(&self, out: &mut fmt::Formatter) -> fmt::Result {
        write!(out, "\n{}\n{}", self.title, aligned(&self.header, &self.rows))
    }
}

/// Lines of padded columns.
pub(crate) fn aligned(header: &[&str], rows: &[Vec<String>]) -> String {
    let mut lines = vec![header.iter().map(|&title| title.to_owned()).collect_vec()];
    lines.extend(rows.iter().map(|row| row.iter().map(|cell| excerpt(cell, CELL_WIDTH)).collect()));
    let width = |column: usize| lines.iter().map(|line| line[column].chars().count()).max();
    let widths = (0..header.len()).filter_map(width).collect_vec();
    let padded = |line: &Vec<String>| {
        let mut cells = line.iter().zip(&widths).map(|(cell, width)| format!("{cell:width$}"));
        cells.join("  ").trim_end().to_owned() + "\n"
    };
    lines.iter().map(padded).collect()
}
