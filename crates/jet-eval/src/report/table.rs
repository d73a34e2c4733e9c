//! A table, and its layout in a terminal.

use std::fmt;

use itertools::Itertools;
use serde::Serialize;

use crate::case::Quote;
use crate::text::excerpt;

const CELL_WIDTH: usize = 40;

#[derive(Serialize)]
pub(crate) struct Table {
    pub title: String,
    pub header: Vec<&'static str>,
    pub rows: Vec<Vec<String>>,
}

impl Table {
    pub fn new(title: &str, header: &[&'static str], rows: Vec<Vec<String>>) -> Self {
        Self { title: title.to_owned(), header: header.to_vec(), rows }
    }

    /// Each row's cells go between its name and its state. Of a name, it shows the parts that any has.
    pub fn quoting(title: &str, header: &[&'static str], rows: &[(&Quote, Vec<String>)]) -> Self {
        let name = |it: &Quote| {
            [Some(it.line.to_string()), it.row.map(|row| row.to_string()), it.id.clone()]
        };
        let used = (0..3).filter(|&part| rows.iter().any(|(it, _)| name(it)[part].is_some()));
        let used = used.collect_vec();
        let titles = used.iter().map(|&part| ["line", "row", "id"][part]).collect_vec();
        let row = |(quote, cells): &(&Quote, Vec<String>)| {
            let name = used.iter().map(|&part| name(quote)[part].take().unwrap_or_default());
            name.chain(cells.clone()).chain([quote.state.clone()]).collect()
        };
        Self::new(title, &[&titles, header, &["state"]].concat(), rows.iter().map(row).collect())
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
