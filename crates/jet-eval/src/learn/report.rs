//! What `jet learn` tells the user. It serialises to the file of `--report`.

use std::fmt;

use indexmap::IndexMap;
use jet_core::hidden::Feature;
use serde::Serialize;

use super::dataset::Dataset;
use crate::Evaluation;
use crate::decision::{excerpt, text_of, verdict_on};
use crate::folds::MIN_ROWS;
use crate::metrics::Estimate;
use crate::recall::Found;
use crate::report::{aligned, with_interval};
use crate::row_name::RowName;

const ROWS_SHOWN: usize = 5;

#[derive(Debug, Serialize)]
pub struct TrainingReport {
    pub(super) questions: Vec<QuestionAccount>,
    pub warnings: Vec<String>,
    pub test: Option<Evaluation>,
}

#[derive(Debug, Serialize)]
pub(super) struct QuestionAccount {
    pub id: String,
    pub pooled: bool,
    #[serde(skip)]
    pub is_rare: bool,
    #[serde(skip)]
    pub is_scale: bool,
    #[serde(skip)]
    pub has_only_mistakes: bool,
    pub labels: usize,
    #[serde(skip)]
    pub unlabelled_left_out: usize,
    pub head: Option<HeadAccount>,
    /// What the profile does where it has no head.
    pub calibration: Option<&'static str>,
    /// The labelled rows that `accuracy_without` rests on.
    pub direct_rows: usize,
    #[serde(skip)]
    pub few_texts: Option<usize>,
    pub majority_baseline: Option<f64>,
    pub accuracy_without: Option<Estimate>,
    pub accuracy_with: Option<Estimate>,
    pub balanced_accuracy_without: Option<Estimate>,
    pub balanced_accuracy_with: Option<Estimate>,
    /// By label.
    pub found_without: IndexMap<String, Found>,
    pub found_with: IndexMap<String, Found>,
    /// A note on them, if nearly all rows have one label.
    #[serde(skip)]
    pub rare_labels: Option<String>,
    #[serde(skip_serializing_if = "Option::is_none")]
    pub micro_f1_without: Option<f64>,
    #[serde(skip_serializing_if = "Option::is_none")]
    pub micro_f1_with: Option<f64>,
    pub speed_up: Option<f64>,
    pub doubtful_labels: Vec<RowAccount>,
    pub label_next: Vec<RowAccount>,
}

#[derive(Debug, Serialize)]
pub(super) struct HeadAccount {
    pub layer: usize,
    pub layers: usize,
    pub features: Vec<Feature>,
    pub penalty: f64,
    pub asks_directly: bool,
    /// The keys with no example.
    pub unseen: Vec<String>,
}

#[derive(Debug, Serialize)]
pub(super) struct RowAccount {
    #[serde(flatten)]
    name: RowName,
    state: String,
    label: Option<String>,
    answer: String,
    weight: f64,
}

impl RowAccount {
    /// For tags, the `answer` is the one tag in doubt, and goes against any label.
    pub fn of(study: &Dataset, case: usize, answer: usize, weight: f64) -> Self {
        let (label, case) = (study.label(case), &study.cases[case]);
        let (row, keys) = (&study.rows[case.row], &case.asked.keys);
        Self {
            name: row.name.clone(),
            state: excerpt(
                &if row.state.is_null() { String::new() } else { text_of(&row.state) },
                200,
            ),
            answer: verdict_on(&keys[answer], !label.as_ref().is_some_and(|it| it.has(answer))),
            label: label.map(|label| {
                let right = keys.iter().enumerate().filter(|(position, _)| label.has(*position));
                right.map(|(_, key)| key.as_str()).collect::<Vec<_>>().join(";")
            }),
            weight,
        }
    }
}

impl fmt::Display for TrainingReport {
    fn fmt(&self, out: &mut fmt::Formatter) -> fmt::Result {
        let header = [
            "question",
            "labels",
            "majority",
            "without profile",
            "with profile",
            "speed-up",
            "kept",
        ];
        let rows: Vec<_> = self.questions.iter().flat_map(QuestionAccount::rows).collect();
        writeln!(out, "Expected accuracy, from held-out rows. Ranges are 95% intervals.")?;
        out.write_str(&aligned(&header, &rows))?;
        for question in &self.questions {
            question
                .notes()
                .iter()
                .try_for_each(|note| writeln!(out, "{}: {note}", question.name()))?;
        }
        for question in &self.questions {
            question.list("labels that look wrong", &question.doubtful_labels, out)?;
            question.list("rows to label next", &question.label_next, out)?;
        }
        self.test.iter().try_for_each(|test| write!(out, "\nOn the test rows: {test}"))
    }
}

impl QuestionAccount {
    fn name(&self) -> String {
        excerpt(&self.id, 80) + if self.pooled { " (pooled)" } else { "" }
    }

    /// Where accuracy would flatter, balanced accuracy comes first.
    fn rows(&self) -> Vec<Vec<String>> {
        let or_dash = |cell: Option<String>| cell.unwrap_or("-".to_owned());
        let kept =
            self.head.as_ref().map(|HeadAccount { layer, layers, asks_directly, .. }| {
                let and = if *asks_directly { ", direct answer" } else { "" };
                format!("layer {layer} of {layers}{and}")
            });
        let figures = |majority: Option<f64>, without: Option<Estimate>, with: Option<Estimate>| {
            [
                majority.map(|it| format!("{it:.3}")),
                without.map(with_interval),
                with.map(with_interval),
            ]
            .map(or_dash)
        };
        let plain = figures(self.majority_baseline, self.accuracy_without, self.accuracy_with);
        let speed_up = self.speed_up.map(|times| format!("{times:.*}×", usize::from(times < 10.0)));
        let rest = [speed_up, kept.or(self.calibration.map(str::to_owned))].map(or_dash);
        let labels = self.labels.to_string();
        if self.rare_labels.is_none() {
            return vec![[&[self.name(), labels][..], &plain, &rest].concat()];
        }
        let chance = Some((self.found_with.len() as f64).recip());
        let balanced = figures(chance, self.balanced_accuracy_without, self.balanced_accuracy_with);
        vec![
            [&[self.name() + " (balanced)", labels.clone()][..], &balanced, &rest].concat(),
            [&[self.name(), labels][..], &plain, &rest].concat(),
        ]
    }

    fn notes(&self) -> Vec<String> {
        let mut notes = Vec::new();
        let fallback = "so the profile holds what `jet calibrate` would fit";
        match &self.head {
            None if self.is_rare => notes.push(format!(
                "none of these is asked in {MIN_ROWS} rows, {fallback}. --pool learns together those \
                 that differ only in their instructions."
            )),
            None if self.has_only_mistakes => notes.push(format!(
                "its labels are only the model's mistakes, so it is left as it is. If they are a fair \
                 sample after all, give --label-column {0}={0}_answer in place of --corrected.",
                excerpt(&self.id, 80)
            )),
            None if self.labels < MIN_ROWS => {
                notes.push(format!("too few labels to learn from, {fallback}. It takes {MIN_ROWS}."));
            }
            None => notes.push(format!(
                "too few labels to gain from hidden states, {fallback}. More labels, of every \
                 answer, may change that."
            )),
            Some(head) if !head.unseen.is_empty() => notes.push(format!(
                "there is no example of {}{}. {}",
                if self.is_scale { "these levels, counted from 0: " } else { "" },
                excerpt(&head.unseen.join(", "), 200),
                match head.asks_directly {
                    true => "Only the direct answer can give those, so it is asked too. Label some for speed.",
                    false => "The profile will never give those.",
                }
            )),
            Some(_) => {}
        }
        notes.extend(self.rare_labels.clone());
        notes.extend(self.few_texts.map(|texts| {
            format!(
                "its rows are copies or near copies of {texts} texts, too few to tell its accuracy on \
                 others. --test FILE measures it."
            )
        }));
        if let Some(with) = self.micro_f1_with {
            let without = self
                .micro_f1_without
                .map(|it| format!(", and {it:.3} without"))
                .unwrap_or_default();
            notes.push(format!(
                "a row is right only if all its tags are. Micro F1 is {with:.3} with the profile{without}."
            ));
        }
        if self.pooled && self.head.is_some() {
            notes.push("this also answers any new question of its type and criteria.".into());
        }
        if self.direct_rows == 0 && self.labels > 0 {
            notes
                .push("the model could not answer it directly; --verbose gives the reason.".into());
        } else if self.direct_rows < self.labels {
            notes.push(format!("{} of the labelled rows were asked directly.", self.direct_rows));
        }
        if self.unlabelled_left_out > 0 {
            let count = self.unlabelled_left_out;
            notes
                .push(format!("{count} unlabelled rows were not read; --unlabelled N reads more."));
        }
        notes
    }

    fn list(&self, title: &str, rows: &[RowAccount], out: &mut fmt::Formatter) -> fmt::Result {
        if rows.is_empty() {
            return Ok(());
        }
        let shown = rows.iter().take(ROWS_SHOWN).map(|row| {
            let label = row.label.clone().unwrap_or("-".to_owned());
            (
                &row.name,
                vec![label, row.answer.clone(), format!("{:.2}", row.weight), row.state.clone()],
            )
        });
        let (header, shown) =
            RowName::lead(&["label", "answer", "weight", "state"], shown.collect());
        let more = if rows.len() > ROWS_SHOWN { " (--report FILE lists more)" } else { "" };
        let table = aligned(&header, &shown);
        write!(out, "\n{}: {title}{more}\n{table}", self.name())
    }
}
