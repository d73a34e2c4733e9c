//! Tells the user what was fitted, and what to watch for.

use super::selection::{Basis, Choice};
use crate::groups::MIN_ROWS;
use crate::prediction::{log_loss, recall};
use crate::recall::rare_label_note;
use crate::report::aligned;
use crate::run::Scored;

#[derive(Default)]
pub(super) struct Summary {
    rows: Vec<Vec<String>>,
    notes: String,
    removed_a_prior: bool,
    had_too_few_labels: bool,
}

impl Summary {
    /// There are `classes` if each label is one of the same keys.
    pub fn add(&mut self, name: &str, cases: &[&Scored], choice: &Choice, classes: &[String]) {
        let mut losses = "-".to_owned();
        match &choice.basis {
            Basis::LabelFree => self.removed_a_prior |= !choice.adjustment.offsets.is_empty(),
            Basis::TooFewLabels => self.had_too_few_labels = true,
            Basis::OnlyMistakes => {}
            Basis::HeldOut(before, after) => {
                losses = format!("{:.3} to {:.3}", log_loss(before), log_loss(after));
                let note = rare_label_note(&recall(after), &recall(before), classes);
                self.notes.extend(note.map(|note| format!("{name}: {note}\n")));
            }
        }
        let [rows, labels] = [cases.len(), labels(cases)].map(|count| count.to_string());
        let temperature = format!("{:.3}", choice.adjustment.temperature);
        self.rows.push(vec![name.into(), rows, labels, choice.kept().into(), temperature, losses]);
    }

    /// Empty if nothing was added.
    pub fn finish(self) -> String {
        let header = ["question", "rows", "labels", "kept", "temperature", "held-out log loss"];
        let mut text = aligned(&header, &self.rows) + &self.notes;
        if self.had_too_few_labels {
            text += &format!("A question with fewer than {MIN_ROWS} labels is left as it is.\n");
        }
        if self.removed_a_prior {
            text += "Removing a prior assumes that the answers are about equally common. \
                     If one is rare in your data, fit with labels.\n";
        }
        if self.rows.is_empty() { String::new() } else { text }
    }
}

pub(super) fn labels(cases: &[&Scored]) -> usize {
    cases.iter().filter(|(case, _)| case.label.is_some()).count()
}
