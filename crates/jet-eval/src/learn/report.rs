//! What `jet learn` tells the user. It serialises to the file of `--report`.

use std::{fmt, io};

use indexmap::IndexMap;
use itertools::Itertools;
use jet_core::QuestionKind;
use jet_core::hidden::Feature;
use jet_core::profile::{Head, Profile, Scope};
use serde::Serialize;

use super::head::Selected;
use super::{FeatureStore, predict, search};
use crate::Evaluation;

use crate::case::{Case, Quote};
use crate::groups::{MIN_ROWS, design_effect};
use crate::metrics::{Counts, Estimate};
use crate::prediction::{Prediction, recall};
use crate::recall::{Found, Recall, rare_label_note};
use crate::report::{Table, aligned, figure, with_interval};
use crate::target::{Label, Target};
use crate::text::{excerpt, excerpt_of};

/// A label looks wrong if a fit that has not seen it gives another answer this probability.
const PROBABILITY_AGAINST_A_LABEL: f64 = 0.7;
/// The length of a list of rows in JSON, and in a terminal.
const ROWS_LISTED: usize = 100;
const ROWS_SHOWN: usize = 5;

#[derive(Debug, Serialize)]
pub struct TrainingReport {
    pub(super) questions: Vec<QuestionReport>,
    pub warnings: Vec<String>,
    pub test: Option<Evaluation>,
}

/// Each figure is given without the profile, and with it.
#[derive(Debug, Serialize)]
pub(super) struct QuestionReport {
    id: String,
    pooled: bool,
    labels: usize,
    head: Option<HeadReport>,
    /// What the profile does where it has no head.
    calibration: Option<&'static str>,
    /// The labelled rows that `accuracy_without` rests on.
    #[serde(rename = "direct_rows")]
    zero_shot_rows: usize,
    majority_baseline: Option<f64>,
    accuracy_without: Option<Estimate>,
    accuracy_with: Option<Estimate>,
    balanced_accuracy_without: Option<Estimate>,
    balanced_accuracy_with: Option<Estimate>,
    /// By label.
    found_without: IndexMap<String, Found>,
    found_with: IndexMap<String, Found>,
    #[serde(skip_serializing_if = "Option::is_none")]
    micro_f1_without: Option<f64>,
    #[serde(skip_serializing_if = "Option::is_none")]
    micro_f1_with: Option<f64>,
    speed_up: Option<f64>,
    doubtful_labels: Vec<RowReport>,
    label_next: Vec<RowReport>,
    /// Present if nearly all rows have one label.
    #[serde(skip)]
    rare_labels: Option<String>,
    #[serde(skip)]
    notes: Vec<String>,
}

#[derive(Debug, Serialize)]
struct HeadReport {
    layer: usize,
    layers: usize,
    features: Vec<Feature>,
    penalty: f64,
    #[serde(rename = "asks_directly")]
    needs_zero_shot: bool,
    /// The keys with no example.
    unseen: Vec<String>,
}

#[derive(Debug, Serialize)]
struct RowReport {
    #[serde(flatten)]
    row: Quote,
    label: Option<String>,
    answer: String,
    #[serde(rename = "weight")]
    probability: f64,
}

impl RowReport {
    /// For tags, `key` is the one tag in doubt, and the answer goes against any label.
    fn new(Case { row, asked, label, .. }: &Case, (key, probability): (usize, f64)) -> Self {
        let not = if label.iter().flatten().contains(&key) { "not " } else { "" };
        Self {
            row: Quote { state: excerpt_of(&row.state, 200), ..row.quote.clone() },
            label: label.as_ref().map(|label| asked.names(label).join(";")),
            answer: format!("{not}{}", asked.keys[key]),
            probability,
        }
    }
}

impl QuestionReport {
    pub fn new(
        selected: &Selected,
        fitted: Option<Head>,
        profile: &Profile,
        store: &dyn FeatureStore,
    ) -> io::Result<Self> {
        let Selected { task, zero_shot, held_out, head: chosen, .. } = selected;
        let (asked, chosen) = (&task.cases[0].asked, chosen.as_ref());
        let head = chosen.zip(fitted).map(|(chosen, fitted)| HeadReport {
            layer: search::depth(&fitted.features),
            layers: store.get(&held_out.cases[0].0.key()).map_or(0, |it| it.layers),
            features: fitted.features.to_vec(),
            penalty: chosen.hyperparameters.penalty,
            needs_zero_shot: fitted.needs_zero_shot(),
            unseen: task.unseen().iter().map(|&key| asked.keys[key].clone()).collect(),
        });
        // Rows that a fit has all but seen tell nothing of new ones.
        let predictions = if task.few_texts.is_some() { &[][..] } else { &held_out.predictions };
        let copies = design_effect(&task.labelled().iter().map(|case| case.group).collect_vec());
        let [without, with] = [zero_shot, predictions].map(recall);
        // Other questions of a type have other keys, and a set of tags is no class.
        let has_classes = task.scope.is_some() && asked.target == Target::Multiclass;
        let classes = if has_classes { &asked.keys[..] } else { &[] };
        let balanced = |it: &Recall<_>| {
            (has_classes && !it.0.is_empty()).then(|| it.balanced_accuracy(copies))
        };
        let found = |recall: &Recall<&Label>| {
            let classes = recall.0.iter().filter(|_| has_classes);
            classes.map(|(label, &found)| (asked.keys[label[0]].clone(), found)).collect()
        };
        let micro_f1 = |all: &[Prediction]| {
            let counts = Counts::micro(all.iter().map(|it| (&it.label, &it.answer)));
            counts.f1().filter(|_| asked.target == Target::Multilabel)
        };

        let mut report = Self {
            id: task.scope.map_or(format!("any other {}", asked.kind), |_| asked.id.clone()),
            pooled: task.scope == Some(Scope::Pool),
            labels: task.labels,
            calibration: head.is_none().then_some(selected.calibration),
            head,
            zero_shot_rows: zero_shot.len(),
            majority_baseline: with.majority().or(without.majority()),
            accuracy_without: without.accuracy(copies),
            accuracy_with: with.accuracy(copies),
            balanced_accuracy_without: balanced(&without),
            balanced_accuracy_with: balanced(&with),
            found_without: found(&without),
            found_with: found(&with),
            micro_f1_without: micro_f1(zero_shot),
            micro_f1_with: micro_f1(predictions),
            speed_up: chosen.map_or(Some(1.0), |head| Some(head.winner?.speed_up)),
            rare_labels: rare_label_note(&with, &without, classes),
            doubtful_labels: doubtful_labels(&held_out.cases),
            label_next: closest_calls(&task.cases[task.labels..], profile, store)?,
            notes: Vec::new(),
        };
        report.notes = report.notes(selected);
        Ok(report)
    }

    fn notes(&self, Selected { task, has_only_mistakes, .. }: &Selected) -> Vec<String> {
        let mut notes = Vec::new();
        let fallback = "so the profile holds what `jet calibrate` would fit";
        match &self.head {
            None if task.scope.is_none() => notes.push(format!(
                "none of these is asked in {MIN_ROWS} rows, {fallback}. --pool learns together those \
                 that differ only in their instructions."
            )),
            None if *has_only_mistakes => notes.push(format!(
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
                if task.cases[0].asked.kind == QuestionKind::Score { "these levels, counted from 0: " } else { "" },
                excerpt(&head.unseen.join(", "), 200),
                match head.needs_zero_shot {
                    true => "Only the zero-shot answer can give those, so it is asked too. Label some for speed.",
                    false => "The profile will never give those.",
                }
            )),
            Some(_) => {}
        }
        notes.extend(self.rare_labels.clone());
        if let Some(texts) = task.few_texts {
            notes.push(format!(
                "its rows are copies or near copies of {texts} texts, too few to tell its accuracy on \
                 others. --test FILE measures it."
            ));
        }
        if let Some(with) = self.micro_f1_with {
            let without =
                self.micro_f1_without.map_or(String::new(), |it| format!(", and {it:.3} without"));
            notes.push(format!(
                "a row is right only if all its tags are. Micro F1 is {with:.3} with the profile{without}."
            ));
        }
        if self.pooled && self.head.is_some() {
            notes.push("this also answers any new question of its type and criteria.".into());
        }
        match self.zero_shot_rows {
            rows if rows == self.labels => {}
            0 => notes.push(
                "the model could not answer it zero-shot; --verbose gives the reason.".into(),
            ),
            rows => notes.push(format!("{rows} of the labelled rows were asked zero-shot.")),
        }
        if let rows @ 1.. = task.unlabelled_left_out {
            notes.push(format!("{rows} unlabelled rows were not read; --unlabelled N reads more."));
        }
        notes
    }

    fn name(&self) -> String {
        excerpt(&self.id, 80) + if self.pooled { " (pooled)" } else { "" }
    }

    /// Where accuracy would flatter, balanced accuracy comes first.
    fn rows(&self) -> Vec<Vec<String>> {
        let kept = match &self.head {
            Some(HeadReport { layer, layers, needs_zero_shot, .. }) => {
                let and = if *needs_zero_shot { ", zero-shot" } else { "" };
                format!("layer {layer} of {layers}{and}")
            }
            None => self.calibration.unwrap_or_default().to_owned(),
        };
        let speed_up =
            self.speed_up.map_or("-".into(), |it| format!("{it:.*}×", usize::from(it < 10.0)));
        let row = |suffix, majority, accuracies: [Option<Estimate>; 2]| {
            let [without, with] = accuracies.map(|it| it.map_or("-".into(), with_interval));
            let (name, labels) = (self.name() + suffix, self.labels.to_string());
            vec![name, labels, figure(majority), without, with, speed_up.clone(), kept.clone()]
        };
        let plain = row("", self.majority_baseline, [self.accuracy_without, self.accuracy_with]);
        let balanced = [self.balanced_accuracy_without, self.balanced_accuracy_with];
        let balanced = row(" (balanced)", Some((self.found_with.len() as f64).recip()), balanced);
        if self.rare_labels.is_some() { vec![balanced, plain] } else { vec![plain] }
    }

    fn list(&self, title: &str, rows: &[RowReport]) -> Option<Table> {
        let shown = rows.iter().take(ROWS_SHOWN).map(|it| {
            let label = it.label.clone().unwrap_or("-".into());
            (&it.row, vec![label, it.answer.clone(), format!("{:.2}", it.probability)])
        });
        let more = if rows.len() > ROWS_SHOWN { " (--report FILE lists more)" } else { "" };
        let title = format!("{}: {title}{more}", self.name());
        let table =
            Table::quoting(&title, &["label", "answer", "probability"], &shown.collect_vec());
        (!rows.is_empty()).then_some(table)
    }
}

/// The labels that a fit without them is most sure to be wrong.
fn doubtful_labels(cases: &[(Case, Prediction)]) -> Vec<RowReport> {
    let rows = cases.iter().filter(|(_, it)| it.worst_mistake.1 >= PROBABILITY_AGAINST_A_LABEL);
    let rows = rows.sorted_by(|(_, a), (_, b)| b.log_loss.total_cmp(&a.log_loss));
    rows.take(ROWS_LISTED).map(|(case, it)| RowReport::new(case, it.worst_mistake)).collect()
}

/// The unlabelled rows that the profile is least sure of.
fn closest_calls(
    cases: &[Case],
    profile: &Profile,
    store: &dyn FeatureStore,
) -> io::Result<Vec<RowReport>> {
    let mut calls = Vec::new();
    for case in cases {
        let Some(scores) = predict::scores(case, profile, store)? else { continue };
        let (key, margin) = case.asked.target.closest_call(&scores);
        calls.push((margin, case, (key, case.asked.target.probabilities(&scores)[key])));
    }
    calls.sort_by(|a, b| a.0.total_cmp(&b.0));
    Ok(calls.iter().take(ROWS_LISTED).map(|&(_, case, it)| RowReport::new(case, it)).collect())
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
        let rows = self.questions.iter().flat_map(QuestionReport::rows).collect_vec();
        writeln!(out, "Expected accuracy, from held-out rows. Ranges are 95% intervals.")?;
        out.write_str(&aligned(&header, &rows))?;
        for question in &self.questions {
            question.notes.iter().try_for_each(|it| writeln!(out, "{}: {it}", question.name()))?;
        }
        for question in &self.questions {
            let doubtful = question.list("labels that look wrong", &question.doubtful_labels);
            let next = question.list("rows to label next", &question.label_next);
            doubtful.iter().chain(&next).try_for_each(|table| table.fmt(out))?;
        }
        self.test.iter().try_for_each(|test| write!(out, "\nOn the test rows: {test}"))
    }
}
