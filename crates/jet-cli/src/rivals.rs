//! The answers that `jet eval --against` compares a run with.

use std::path::Path;

use anyhow::{Context, ensure};
use jet_eval::{Answers, Example, Run};
use jet_formats::Saved;
use serde_json::Value;

/// An example, and its place among the input's rows.
pub type Wanted = (usize, Example);

/// Another run's answers.
pub struct Rivals(Saved);

impl Rivals {
    /// Refuses a file that does not fit, before the model's slow work.
    pub fn check(
        path: &Path,
        saved: std::io::Result<Saved>,
        wanted: &[Wanted],
    ) -> anyhow::Result<Self> {
        let checked = saved.map(Self).map_err(anyhow::Error::from).and_then(|rivals| {
            let mut answered = 0;
            for (place, example) in wanted {
                answered += usize::from(rivals.response(*place).is_some());
                rivals.add(&mut Run::default(), *place, example)?;
            }
            ensure!(answered > 0, "it answers none of the labelled rows");
            if let lacking @ 1.. = wanted.len() - answered {
                tracing::warn!(
                    "{lacking} labelled rows have no answer in {}, and are not compared",
                    path.display()
                );
            }
            Ok(rivals)
        });
        checked.with_context(|| format!("cannot use --against {}", path.display()))
    }

    fn response(&self, place: usize) -> Option<(usize, Value)> {
        self.0.of_row(place).filter(|(_, response)| response.get("error").is_none())
    }

    pub fn add(&self, judged: &mut Run, place: usize, example: &Example) -> anyhow::Result<()> {
        let Some((number, response)) = self.response(place) else { return Ok(()) };
        Answers::from_json(&response)
            .and_then(|answers| judged.add_baseline(example, &answers))
            .with_context(|| misfit(number, example.line))
    }
}

pub fn misfit(answer: usize, line: u64) -> String {
    format!("answer {answer} does not fit line {line} of the input")
}
