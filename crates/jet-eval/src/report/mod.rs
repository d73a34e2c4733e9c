//! An evaluation as people read it: terminal tables, or one HTML page.

mod baseline;
mod figures;
mod html;
mod table;

use std::fmt;

use crate::Evaluation;
use crate::metrics::Estimate;
use crate::text::excerpt;
pub(crate) use table::{Table, aligned};

impl Evaluation {
    fn headline(&self) -> String {
        let plural = |count| if count == 1 { "" } else { "s" };
        let mut line = format!("{} labelled answer{}", self.decisions, plural(self.decisions));
        line.extend(self.model.iter().map(|model| format!(" by {}", excerpt(model, 80))));
        if self.failed > 0 {
            line += &format!("; {} failed row{} left out", self.failed, plural(self.failed));
        }
        line + ". Ranges are 95% intervals."
    }
}

impl fmt::Display for Evaluation {
    fn fmt(&self, out: &mut fmt::Formatter) -> fmt::Result {
        writeln!(out, "{}", self.headline())?;
        self.tables().iter().try_for_each(|table| table.fmt(out))
    }
}

fn percent(share: f64) -> String {
    format!("{}%", (share * 1e4).round() / 100.0)
}

pub(crate) fn figure(value: impl Into<Option<f64>>) -> String {
    value.into().map_or("-".to_owned(), |value| format!("{value:.3}"))
}

pub(crate) fn with_interval(estimate: Estimate) -> String {
    format!("{:.3} ({:.2}–{:.2})", estimate.value, estimate.low, estimate.high)
}
