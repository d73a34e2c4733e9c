//! A table, and its layout in a terminal.

use serde::Serialize;

use crate::decision::excerpt;

const CELL_WIDTH: usize = 40;

#[derive(Serialize)]
pub(super) struct Table {
    pub title: String,
    pub header: Vec<&'static str>,
    pub rows: Vec<Vec<String>>,
}

/// Lines of padded columns.
pub(crate) fn aligned(header: &[&str], rows: &[Vec<String>]) -> String {
    let mut lines = vec![header.iter().map(|&title| title.to_owned()).collect::<Vec<_>>()];
    lines.extend(rows.iter().map(|row| row.iter().map(|cell| excerpt(cell, CELL_WIDTH)).collect()));
    let widths: Vec<_> = (0..header.len())
        .map(|i| lines.iter().map(|line| line[i].chars().count()).max().unwrap_or(0))
        .collect();
    let mut text = String::new();
    for line in &lines {
        let padded: Vec<_> =
            line.iter().zip(&widths).map(|(cell, w)| format!("{cell:w$}")).collect();
        text += padded.join("  ").trim_end();
        text.push('\n');
    }
    text
}
