//! The tables of figures, which the terminal and the page share.

use std::fmt;

use serde::Serialize;

use super::{percent, threshold, with_interval};
use crate::Evaluation;
use crate::decision::excerpt;
use crate::metrics::Metrics;

const CELL_WIDTH: usize = 40;

#[derive(Serialize)]
pub(super) struct Table {
    title: String,
    header: Vec<&'static str>,
    rows: Vec<Vec<String>>,
}

type Column = (&'static str, fn(&Metrics) -> Option<String>);

const ANSWERS: [Column; 5] = [
    ("rows", |m| Some(m.rows.to_string())),
    ("accuracy", |m| Some(with_interval(m.accuracy))),
    ("balanced accuracy", |m| Some(with_interval(m.balanced_accuracy))),
    ("majority", |m| figure(m.majority_baseline)),
    ("macro F1", |m| figure(m.macro_f1)),
];
const WEIGHTS: [Column; 5] = [
    ("log loss", |m| figure(m.log_loss)),
    ("Brier", |m| figure(m.brier)),
    ("calibration error", |m| figure(m.calibration_error)),
    ("AUROC", |m| figure(m.auroc?)),
    ("mean absolute error", |m| figure(m.mean_absolute_error?)),
];
const AUTOMATIC: [Column; 3] = [
    ("share of rows", |m| Some(format!("{:.0}%", 100.0 * m.automatic.map_or(0.0, |c| c.share)))),
    ("top weight at least", |m| Some(threshold(m.automatic?.threshold))),
    ("error among them", |m| Some(with_interval(m.automatic?.error))),
];

fn figure(value: f64) -> Option<String> {
    Some(format!("{value:.3}"))
}

impl Evaluation {
    pub(super) fn tables(&self) -> [Table; 3] {
        let groups = self.groups();
        let table = |title: &str, columns: &[Column]| Table {
            title: title.to_owned(),
            header: ["question"].into_iter().chain(columns.iter().map(|c| c.0)).collect(),
            rows: groups
                .iter()
                .map(|(name, metrics)| {
                    let cells = columns.iter().map(|c| c.1(metrics).unwrap_or("-".to_owned()));
                    [name.clone()].into_iter().chain(cells).collect()
                })
                .collect(),
        };
        let automatic = format!("Automatic at {} error or less", percent(self.error_rate));
        [table("Answers", &ANSWERS), table("Weights", &WEIGHTS), table(&automatic, &AUTOMATIC)]
    }
}

impl fmt::Display for Evaluation {
    fn fmt(&self, out: &mut fmt::Formatter) -> fmt::Result {
        writeln!(out, "{}", self.headline())?;
        self.tables().iter().try_for_each(|table| {
            write!(out, "\n{}\n{}", table.title, aligned(&table.header, &table.rows))
        })
    }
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
