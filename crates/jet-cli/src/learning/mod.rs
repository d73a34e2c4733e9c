//! Reads rows for `jet learn`, and takes them through the model.

mod teacher;

use std::path::Path;
use std::sync::Arc;

use anyhow::Context;
use jet_engine::Engine;
use jet_eval::{Cache, Needs, Study};
use jet_formats::{ImageLoader, Input, Row};

use self::teacher::Teacher;
use crate::flags::{LabelledFlags, how_to_label, read_example};
use crate::judging::judge_rows;
use crate::left_out::LeftOut;
use crate::messages::as_flag;

/// The rows of one file.
pub struct Rows {
    pub study: Arc<Study>,
    loader: ImageLoader,
    pub left_out: LeftOut,
}

impl Rows {
    /// Reads the whole input, so that wrong labels show before the model's slow work.
    pub fn read(
        flags: &LabelledFlags,
        mut input: Input,
        teacher_file: Option<&Path>,
    ) -> anyhow::Result<Self> {
        let in_teacher =
            || format!("cannot use --teacher {}", teacher_file.unwrap_or(Path::new("")).display());
        let rows = input.by_ref().collect::<Result<Vec<_>, _>>()?;
        let teacher = teacher_file.map(|path| Teacher::read(path, &rows, &input));
        let mut teacher = teacher.transpose().with_context(in_teacher)?;
        let (loader, name) = (flags.loader(&input), input.name.clone());
        let (mut study, mut left_out) = (Study::default(), LeftOut::default());
        for (index, row) in rows.into_iter().enumerate() {
            let place = row.place();
            let read = read_example(&row, true).and_then(|example| {
                let entries = row.content.map(|envelope| envelope.images).unwrap_or_default();
                let images = loader.load(&entries).map_err(|it| it.at(place))?;
                Ok((example, entries, images))
            });
            match read {
                Ok((mut example, entries, images)) => {
                    if let Some(teacher) = &mut teacher {
                        teacher.label(index, &mut example).with_context(in_teacher)?;
                    }
                    study.add(example, entries, &images);
                }
                Err(error) => left_out.add(error.spelled(as_flag)),
            }
        }
        teacher.map(Teacher::finish).transpose().with_context(in_teacher)?;
        anyhow::ensure!(
            study.has_labels(),
            "{name} has no usable labelled row; {}, or take the labels from a larger model's \
             answers with --teacher",
            how_to_label(&input)
        );
        if let repeated @ 1.. = study.repeated_rows() {
            tracing::info!("{repeated} rows of {name} repeat earlier ones, and count only once");
        }
        Ok(Self { study: Arc::new(study), loader, left_out })
    }

    /// Runs the errands that need direct answers, and then the rest. A row whose direct question
    /// fails, as a list that is too long does, is among the rest.
    pub fn observe(
        &mut self,
        engine: &Engine,
        cache: &mut Cache,
        needs: &Needs,
    ) -> anyhow::Result<()> {
        for is_direct in [true, false] {
            let (observing, errands) = self.study.errands(needs, is_direct, cache);
            let study = self.study.clone();
            if !errands.is_empty() {
                let and = if is_direct { " and direct answers" } else { "" };
                tracing::info!("Reading the hidden states{and} of {} rows", errands.len());
            }
            let rows = errands.clone().into_iter().map(move |errand| {
                let (line, envelope) = study.request(&errand);
                Row::on_line(line, Ok(envelope), Vec::new())
            });
            let outcomes = judge_rows(engine, rows, self.loader.clone(), Some(observing))?;
            for (errand, outcome) in errands.iter().zip(outcomes) {
                match outcome? {
                    Ok(response) => (self.study.record(errand, response.observations, cache))
                        .context("cannot keep the hidden states on disk")?,
                    Err(rejected) if is_direct => tracing::debug!("{}", rejected.error),
                    Err(rejected) => self.left_out.add(rejected.error),
                }
            }
        }
        Ok(())
    }
}
