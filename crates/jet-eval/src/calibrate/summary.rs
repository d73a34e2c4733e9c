//! Tells the user what was fitted, and what to watch for.

use std::fmt;

use super::group::{Group, answers, labels};
use super::selection::{Basis, Choice};
use crate::folds::MIN_ROWS;
use crate::held_out::mean_loss;
use crate::recall::Recall;
use crate::report::aligned;

#[derive(Default)]
pub(super) struct Summary {
    rows: Vec<Vec<String>>,
    notes: Vec<String>,
    removed_a_prior: bool,
    had_too_few_labels: bool,
}

impl Summary {
    pub fn add(&mut self, name: &str, group: &Group, choice: &Choice) {
        let Choice { adjustment, basis } = choice;
        let removed_a_prior = matches!(basis, Basis::LabelFree) && !adjustment.offsets.is_empty();
        self.removed_a_prior |= removed_a_prior;
        self.had_too_few_labels |= matches!(basis, Basis::TooFewLabels);
        let losses = match basis {
            Basis::HeldOut { before, after } => {
                format!("{:.3} to {:.3}", mean_loss(before), mean_loss(after))
            }
            _ => "-".to_owned(),
        };
        self.rows.push(vec![
            name.to_owned(),
            answers(group).to_string(),
            labels(group).to_string(),
            choice.kept().to_owned(),
            format!("{:.3}", adjustment.temperature),
            losses,
        ]);
    }

    pub fn note_rare_labels(&mut self, name: &str, keys: &[String], choice: &Choice) {
        let Basis::HeldOut { before, after } = &choice.basis else { return };
        let note = Recall::note(&Recall::of(after), &Recall::of(before), keys);
        self.notes.extend(note.map(|note| format!("{name}: {note}")));
    }

    pub fn is_empty(&self) -> bool {
        self.rows.is_empty()
    }
}

impl fmt::Display for Summary {
    fn fmt(&self, out: &mut fmt::Formatter) -> fmt::Result {
        let header = ["question", "rows", "labels", "kept", "temperature", "held-out log loss"];
        out.write_str(&aligned(&header, &self.rows))?;
        self.notes.iter().try_for_each(|note| writeln!(out, "{note}"))?;
        if self.had_too_few_labels {
            writeln!(out, "A question with fewer than {MIN_ROWS} labels is left as it is.")?;
        }
        if self.removed_a_prior {
            writeln!(
                out,
                "Removing a prior assumes that the answers are about equally common. \
                 If one is rare in your data, fit with labels."
            )?;
        }
        Ok(())
    }
}
