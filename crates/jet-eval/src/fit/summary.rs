//! Tells the user what was fitted, and what to watch for.

use std::fmt;

use super::group::{Group, labels};
use super::logistic::Adjustment;
use super::selection::{Choice, MIN_ROWS};
use crate::report::aligned;

#[derive(Default)]
pub(super) struct Summary {
    rows: Vec<Vec<String>>,
    removed_a_prior: bool,
    had_too_few_labels: bool,
}

impl Summary {
    pub fn add(&mut self, name: &str, group: &Group, choice: &Choice) {
        let Choice { adjustment, held_out } = choice;
        let has_offsets = !adjustment.offsets.is_empty();
        let kept = match held_out {
            None if has_offsets => "prior removed",
            Some(_) if has_offsets => "temperature, offsets",
            Some(_) if *adjustment == Adjustment::NONE => "nothing: no gain",
            _ => "temperature",
        };
        self.removed_a_prior |= held_out.is_none() && has_offsets;
        self.had_too_few_labels |= held_out.is_none() && labels(group) > 0;
        self.rows.push(vec![
            name.to_owned(),
            group.len().to_string(),
            labels(group).to_string(),
            kept.to_owned(),
            format!("{:.3}", adjustment.temperature),
            held_out.map_or("-".to_owned(), |(before, after)| format!("{before:.3} to {after:.3}")),
        ]);
    }

    pub fn is_empty(&self) -> bool {
        self.rows.is_empty()
    }
}

impl fmt::Display for Summary {
    fn fmt(&self, out: &mut fmt::Formatter) -> fmt::Result {
        let header = ["question", "rows", "labels", "kept", "temperature", "held-out log loss"];
        out.write_str(&aligned(&header, &self.rows))?;
        if self.had_too_few_labels {
            writeln!(out, "A question with fewer than {MIN_ROWS} labels is fitted without them.")?;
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
