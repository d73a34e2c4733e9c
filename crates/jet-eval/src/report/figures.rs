//! The tables of figures, which the terminal and the page share.

use super::{Table, baseline, figure, percent, with_interval};
use crate::Evaluation;
use crate::evaluation::{QuestionResult, TagMetrics};
use crate::metrics::{Metrics, fewest_rows};
use crate::recall::{Found, SKEWED};
use crate::text::excerpt;

type Column = (&'static str, fn(&Metrics) -> String);

const ANSWERS: [Column; 5] = [
    ("rows", |m| m.rows.to_string()),
    ("accuracy", |m| with_interval(m.accuracy)),
    ("balanced accuracy", |m| with_interval(m.balanced_accuracy)),
    ("majority", |m| figure(m.majority_baseline)),
    ("macro F1", |m| figure(m.macro_f1)),
];
const PROBABILITIES: [Column; 5] = [
    ("log loss", |m| figure(m.log_loss)),
    ("Brier", |m| figure(m.brier)),
    ("calibration error", |m| figure(m.calibration_error)),
    ("AUROC", |m| figure(m.auroc)),
    ("mean absolute error", |m| figure(m.mean_absolute_error)),
];
const AUTOMATIC: [Column; 3] = [
    ("share of rows", |m| match m.cuts.is_empty() {
        true => "-".into(),
        false => format!("{:.0}%", 100.0 * m.automatic.map_or(0.0, |cut| cut.share)),
    }),
    ("top probability at least", |m| m.automatic.map_or("-".into(), |it| threshold(it.threshold))),
    ("error on these rows", |m| figure(m.automatic.map(|cut| cut.error.value))),
];

impl Evaluation {
    pub(super) fn tables(&self) -> Vec<Table> {
        // Each question, and then each type that has several.
        let questions = self.questions.iter().map(|(id, result)| (id.clone(), &result.metrics));
        let has_several = |kind| self.questions.values().filter(|it| it.kind == kind).count() > 1;
        let types = self.types.iter().filter(|(kind, _)| has_several(**kind));
        let groups: Vec<_> =
            questions.chain(types.map(|(kind, it)| (format!("all {kind}"), it))).collect();
        let table = |title: &str, columns: &[Column]| {
            let row = |(name, metrics): &(String, &Metrics)| {
                [name.clone()].into_iter().chain(columns.iter().map(|it| it.1(metrics))).collect()
            };
            let header = ["question"].into_iter().chain(columns.iter().map(|it| it.0)).collect();
            Table { title: title.to_owned(), header, rows: groups.iter().map(row).collect() }
        };
        let rate = percent(self.error_rate);
        let mut automatic =
            format!("Automatic at {rate} error or less on new rows, with 95% confidence");
        if let Some(fewest) = fewest_rows(self.error_rate)
            && groups.iter().any(|(_, it)| it.automatic.is_none() && it.rows < fewest)
        {
            automatic += &format!(" (that takes {fewest} labels or more)");
        }
        let mut tables = vec![table("Answers", &ANSWERS), self.rare_labels()];
        tables.extend(self.questions.iter().filter_map(tags));
        tables.extend([table("Probabilities", &PROBABILITIES), table(&automatic, &AUTOMATIC)]);
        tables.extend(baseline::tables(&self.against));
        tables.retain(|table| !table.rows.is_empty());
        tables
    }

    /// For the questions whose accuracy says little of them.
    fn rare_labels(&self) -> Table {
        let mut rare = Vec::new();
        for (id, QuestionResult { metrics, confusion, tags, .. }) in &self.questions {
            let is_skewed = metrics.majority_baseline >= SKEWED && tags.is_empty();
            for (&label, Found { found, rows }) in &confusion.recall.0 {
                let (key, found) = (confusion.keys[label].clone(), format!("{found} of {rows}"));
                rare.extend(
                    (is_skewed && 2 * rows < metrics.rows).then(|| vec![id.clone(), key, found]),
                );
            }
        }
        Table::new("Rare labels", &["question", "label", "found"], rare)
    }
}

fn tags((id, QuestionResult { metrics, tags, .. }): (&String, &QuestionResult)) -> Option<Table> {
    let all = TagMetrics::new(metrics.micro.as_ref()?.counts, metrics.auroc);
    let row = |(key, tag): (&str, &TagMetrics)| {
        let counts = [key.to_owned(), tag.labelled.to_string(), tag.answered.to_string()];
        [&counts[..], &[tag.precision, tag.recall, tag.f1, tag.auroc].map(figure)].concat()
    };
    let tags = tags.iter().map(|(key, tag)| (key.as_str(), tag)).chain([("all (micro)", &all)]);
    let header = ["tag", "labelled", "answered", "precision", "recall", "F1", "AUROC"];
    Some(Table::new(&format!("Tags of {}", excerpt(id, 80)), &header, tags.map(row).collect()))
}

/// Rounded down, so that the threshold as printed accepts every row that it was measured on.
/// Probabilities crowd near one, where it takes more digits not to accept many others.
fn threshold(value: f64) -> String {
    let digits = (3.0 - (1.0 - value).log10().ceil()).clamp(4.0, 15.0);
    let scale = 10_f64.powi(digits as i32);
    format!("{:.*}", digits as usize, (value * scale).floor() / scale)
}
