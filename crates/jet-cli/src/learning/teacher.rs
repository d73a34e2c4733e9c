//! Saved answers as the labels of rows that have none.

use std::collections::HashMap;
use std::path::Path;

use anyhow::{Context, ensure};
use jet_eval::{Example, Verdicts};
use serde_json::Value;

use crate::saved;

pub struct Teacher {
    /// One for each response, and none for an error.
    verdicts: Vec<Option<Verdicts>>,
    /// The places of the responses with each `request_id`, the last first.
    places: HashMap<String, Vec<usize>>,
    /// Whether some row had no id, and so took the response at its own place.
    went_by_order: bool,
    labelled: usize,
}

impl Teacher {
    pub fn read(path: &Path) -> anyhow::Result<Self> {
        let (mut verdicts, mut places) = (Vec::new(), HashMap::<_, Vec<_>>::new());
        for (place, response) in saved::responses(path)?.enumerate() {
            let response = response?;
            if let Some(id) = response.get("request_id") {
                places.entry(as_text(id)).or_default().insert(0, place);
            }
            let read = response.get("error").is_none().then(|| Verdicts::of(&response));
            verdicts.push(read.transpose().with_context(|| format!("answer {}", place + 1))?);
        }
        Ok(Self { verdicts, places, went_by_order: false, labelled: 0 })
    }

    /// Labels the row that stands at `place` among the input's.
    pub fn label(&mut self, place: usize, example: &mut Example) -> anyhow::Result<()> {
        let place = match &example.request.request_id {
            Some(id) if !self.places.is_empty() => {
                self.places.get_mut(&as_text(id)).and_then(Vec::pop)
            }
            _ => {
                self.went_by_order = true;
                Some(place)
            }
        };
        let Some(verdicts) = place.and_then(|it| self.verdicts.get(it)?.as_ref()) else {
            return Ok(());
        };
        let line = example.line;
        let taught = verdicts.teach(example);
        self.labelled += usize::from(taught.with_context(|| format!("line {line} of the input"))?);
        Ok(())
    }

    /// Checks that the answers were those of an input of so many rows.
    pub fn finish(self, rows: usize) -> anyhow::Result<()> {
        let answers = self.verdicts.len();
        ensure!(
            !self.went_by_order || answers == rows,
            "it has {answers} answers, but the input has {rows} rows; without a request_id in both, \
             they are matched in order"
        );
        ensure!(
            self.labelled > 0,
            "it answers no unlabelled question of the input; the rows' and the questions' ids must \
             be the same in both"
        );
        tracing::info!("The teacher labels {} of {rows} rows", self.labelled);
        Ok(())
    }
}

/// A table gives as text the id that JSON may give as a number.
fn as_text(id: &Value) -> String {
    id.as_str().map_or_else(|| id.to_string(), str::to_owned)
}
