//! An evaluation as people read it: terminal tables, or one HTML page.

mod comparison;
mod figures;
mod html;
mod plots;
mod table;

pub(crate) use table::aligned;

use crate::Evaluation;
use crate::metrics::{Estimate, Metrics};

impl Evaluation {
    /// Each question with its type, then each type that has several questions.
    fn groups(&self) -> Vec<(String, &Metrics)> {
        let questions = self.questions.iter().map(|(id, result)| (id.clone(), &result.metrics));
        let types = self
            .types
            .iter()
            .filter(|(kind, _)| self.questions.values().filter(|q| q.kind == **kind).count() > 1)
            .map(|(kind, metrics)| (format!("all {kind}"), metrics));
        questions.chain(types).collect()
    }

    fn headline(&self) -> String {
        let plural = |count| if count == 1 { "" } else { "s" };
        let mut line = format!("{} labelled answer{}", self.decisions, plural(self.decisions));
        if let Some(model) = &self.model {
            line += &format!(" by {}", crate::decision::excerpt(model, 80));
        }
        if self.failed > 0 {
            line += &format!("; {} failed row{} left out", self.failed, plural(self.failed));
        }
        line + ". Ranges are 95% intervals."
    }
}

fn percent(share: f64) -> String {
    format!("{}%", (share * 1e4).round() / 100.0)
}

pub(crate) fn with_interval(estimate: Estimate) -> String {
    format!("{:.3} ({:.2}–{:.2})", estimate.value, estimate.low, estimate.high)
}

/// Rounded down, so that the threshold as printed accepts every row that it was measured on. Weights
/// crowd near one, where it takes more digits not to accept many others.
fn threshold(value: f64) -> String {
    let digits = (3.0 - (1.0 - value).log10().ceil()).clamp(4.0, 15.0);
    let scale = 10_f64.powi(digits as i32);
    format!("{:.*}", digits as usize, (value * scale).floor() / scale)
}
