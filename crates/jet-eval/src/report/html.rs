//! The self-contained report page. Tera escapes every value that goes into it.

use serde_json::json;
use tera::{Context, Tera};

use super::{percent, plots};
use crate::Evaluation;

impl Evaluation {
    /// One HTML page that loads nothing and runs no script.
    pub fn to_html(&self) -> Result<String, tera::Error> {
        let questions: Vec<_> = self
            .questions
            .iter()
            .map(|(id, result)| {
                json!({
                    "id": id,
                    "type": result.kind,
                    "instructions": result.instructions,
                    "reliability": plots::reliability(&result.metrics),
                    "risk": plots::risk(&result.metrics, self.error_rate),
                    "matrix": plots::matrix(&result.confusion),
                    "mistakes": result.mistakes,
                })
            })
            .collect();
        let page = json!({
            "style": include_str!("page.css"),
            "headline": self.headline(),
            "error_rate": percent(self.error_rate),
            "tables": self.tables(),
            "questions": questions,
        });
        Tera::one_off(include_str!("page.html"), &Context::from_serialize(&page)?, true)
    }
}
