//! The tables of figures, which the terminal and the page share.

use std::fmt;

use super::table::{Table, aligned};
use super::{comparison, percent, threshold, with_interval};
use crate::Evaluation;
use crate::decision::excerpt;
use crate::evaluation::QuestionResult;
use crate::metrics::tags::TagMetrics;
use crate::metrics::{Metrics, fewest_rows};
use crate::recall::SKEWED;

type Column = (&'static str, fn(&Metrics) -> Option<String>);

const ANSWERS: [Column; 5] = [
    ("rows", |m| Some(m.rows.to_string())),
    ("accuracy", |m| Some(with_interval(m.accuracy))),
    ("balanced accuracy", |m| Some(with_interval(m.balanced_accuracy))),
    ("majority", |m| figure(m.majority_baseline)),
    ("macro F1", |m| figure(m.macro_f1)),
];
const WEIGHTS: [Column; 5] = [
    ("log loss", |m| figure(m.log_loss?)),
    ("Brier", |m| figure(m.brier?)),
    ("calibration error", |m| figure(m.calibration_error?)),
    ("AUROC", |m| figure(m.auroc?)),
    ("mean absolute error", |m| figure(m.mean_absolute_error?)),
];
const AUTOMATIC: [Column; 3] = [
    ("share of rows", |m| {
        m.cuts.first().map(|_| format!("{:.0}%", 100.0 * m.automatic.map_or(0.0, |c| c.share)))
    }),
    ("top weight at least", |m| Some(threshold(m.automatic?.threshold))),
    ("error on these rows", |m| figure(m.automatic?.error.value)),
];

fn figure(value: f64) -> Option<String> {
    Some(format!("{value:.3}"))
}

impl Evaluation {
    pub(super) fn tables(&self) -> Vec<Table> {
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
        let mut automatic = format!(
            "Automatic at {} error or less on new rows, with 95% confidence",
            percent(self.error_rate)
        );
        let are_too_few =
            |&rows: &usize| groups.iter().any(|(_, it)| it.automatic.is_none() && it.rows < rows);
        automatic.extend(
            fewest_rows(self.error_rate)
                .filter(are_too_few)
                .map(|it| format!(" (that takes {it} labels or more)")),
        );
        let mut tables = vec![table("Answers", &ANSWERS)];
        tables.extend(self.rare_labels());
        tables.extend(self.tag_tables());
        tables.extend([table("Weights", &WEIGHTS), table(&automatic, &AUTOMATIC)]);
        tables.extend(comparison::tables(self.against.iter()));
        tables
    }

    /// For the questions whose accuracy says little of them.
    fn rare_labels(&self) -> Option<Table> {
        let mut rows = Vec::new();
        for (id, QuestionResult { metrics, confusion, tags, .. }) in &self.questions {
            if metrics.majority_baseline < SKEWED || !tags.is_empty() {
                continue;
            }
            for (label, key) in confusion.keys.iter().enumerate() {
                let cells = || confusion.cells.iter().filter(|cell| cell.expected == label);
                let labelled: usize = cells().map(|cell| cell.rows).sum();
                let found = cells().find(|cell| cell.answered == label).map_or(0, |cell| cell.rows);
                let is_rare = labelled > 0 && 2 * labelled < metrics.rows;
                rows.extend(
                    is_rare
                        .then(|| vec![id.clone(), key.clone(), format!("{found} of {labelled}")]),
                );
            }
        }
        let header = vec!["question", "label", "found"];
        (!rows.is_empty()).then(|| Table { title: "Rare labels".into(), header, rows })
    }

    fn tag_tables(&self) -> impl Iterator<Item = Table> {
        let cell = |value: Option<f64>| value.and_then(figure).unwrap_or("-".to_owned());
        self.questions.iter().filter_map(move |(id, result)| {
            let micro = result.metrics.micro?;
            let total = |count: fn(&TagMetrics) -> usize| result.tags.values().map(count).sum();
            let all = TagMetrics {
                labelled: total(|tag| tag.labelled),
                answered: total(|tag| tag.answered),
                precision: micro.micro_precision,
                recall: micro.micro_recall,
                f1: micro.micro_f1,
                auroc: result.metrics.auroc,
            };
            let row = |(key, tag): (&str, &TagMetrics)| {
                let counts = [key.to_owned(), tag.labelled.to_string(), tag.answered.to_string()];
                [&counts[..], &[tag.precision, tag.recall, tag.f1, tag.auroc].map(cell)].concat()
            };
            let tags = result.tags.iter().map(|(key, tag)| (key.as_str(), tag));
            Some(Table {
                title: format!("Tags of {}", excerpt(id, 80)),
                header: vec!["tag", "labelled", "answered", "precision", "recall", "F1", "AUROC"],
                rows: tags.chain([("all (micro)", &all)]).map(row).collect(),
            })
        })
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
