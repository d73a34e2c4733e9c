//! Saved answers as the labels of rows that have none.

use std::path::Path;

use anyhow::{Context, ensure};
use jet_eval::Answers;
use jet_formats::{ImageLoader, Input, Row, Saved, Wording};

use crate::rivals::Wanted;

/// Labels the `examples` among the `rows` with the answers in the file at `path`.
pub fn label(
    path: &Path,
    examples: &mut [Wanted],
    rows: &[Row],
    input: &Input,
    loader: &ImageLoader,
) -> anyhow::Result<()> {
    // A teacher may be asked at more length than the model that learns.
    let saved = Saved::read(path, rows, input, loader, Wording::Any)?;
    let mut labelled = 0;
    for (place, example) in examples {
        let answered = saved.of_row(*place).filter(|(_, it)| it.get("error").is_none());
        let Some((number, response)) = answered else { continue };
        let answers = Answers::from_json(&response).with_context(|| format!("answer {number}"))?;
        let line = example.line;
        let taught =
            answers.pseudo_label(example).with_context(|| format!("line {line} of the input"))?;
        labelled += usize::from(taught);
    }
    ensure!(
        labelled > 0,
        "it answers no unlabelled question of the input; the rows' texts and the questions' ids must \
         be the same in both"
    );
    tracing::info!("The teacher labels {labelled} of {} rows", rows.len());
    Ok(())
}
