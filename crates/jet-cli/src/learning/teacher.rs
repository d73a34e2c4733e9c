//! Saved answers as the labels of rows that have none.

use std::path::Path;

use anyhow::{Context, ensure};
use jet_eval::{Example, Verdicts};
use jet_formats::{Input, Row};

use crate::saved::Saved;

pub struct Teacher {
    saved: Saved,
    rows: usize,
    labelled: usize,
}

impl Teacher {
    pub fn read(path: &Path, rows: &[Row], input: &Input) -> anyhow::Result<Self> {
        let saved =
            Saved::read(path, &rows.iter().map(Row::request_id).collect::<Vec<_>>(), input)?;
        Ok(Self { saved, rows: rows.len(), labelled: 0 })
    }

    /// Labels the row that stands at `place` among the input's.
    pub fn label(&mut self, place: usize, example: &mut Example) -> anyhow::Result<()> {
        let answered = self.saved.of_row(place).filter(|(_, it)| it.get("error").is_none());
        let Some((number, response)) = answered else { return Ok(()) };
        let verdicts = Verdicts::of(&response).with_context(|| format!("answer {number}"))?;
        let line = example.line;
        let taught = verdicts.teach(example);
        self.labelled += usize::from(taught.with_context(|| format!("line {line} of the input"))?);
        Ok(())
    }

    pub fn finish(self) -> anyhow::Result<()> {
        ensure!(
            self.labelled > 0,
            "it answers no unlabelled question of the input; the rows' and the questions' ids must \
             be the same in both"
        );
        tracing::info!("The teacher labels {} of {} rows", self.labelled, self.rows);
        Ok(())
    }
}
