//! Reads rows for `jet learn`, and takes them through the model.

mod teacher;

use std::path::Path;

use anyhow::{Context, ensure};
use jet_core::profile::StateColumns;
use jet_engine::Engine;
use jet_eval::{Cache, Dataset, FeatureRequest, drop_labels_of_one_class};
use jet_formats::{ImageLoader, Input, Row};

use crate::flags::{LabelledFlags, how_to_label, read_example};
use crate::judging::judge_rows;
use crate::left_out::LeftOut;
use crate::messages::as_flag;

/// The rows of one file.
pub struct Rows {
    pub study: Dataset,
    loader: ImageLoader,
    pub left_out: LeftOut,
    pub count: u64,
    /// What the model sees of them.
    pub columns: Option<StateColumns>,
}

#[derive(Clone, Copy)]
pub enum Purpose<'a> {
    /// With the file of a teacher's answers, if there is one.
    Training(Option<&'a Path>),
    /// Of what was learned from these.
    Test(&'a Dataset),
}

impl Rows {
    /// Reads the whole input, so that wrong labels show before the model's slow work.
    pub fn read(flags: &LabelledFlags, mut input: Input, purpose: Purpose) -> anyhow::Result<Self> {
        let rows = input.read_labelled()?;
        let (loader, name) = (flags.loader(&input), &input.name);
        let (mut usable, mut left_out) = (Vec::new(), LeftOut::default());
        for (place, row) in rows.iter().enumerate() {
            match read_example(row, true) {
                Ok(example) => usable.push((place, example)),
                Err(error) => left_out.add_row(error.spelled(as_flag), row),
            }
        }
        if let Purpose::Training(teacher) = purpose {
            if let Some(path) = teacher {
                teacher::label(path, &mut usable, &rows, &input, &loader)
                    .with_context(|| format!("cannot use --teacher {}", path.display()))?;
            }
            let mut examples: Vec<_> = usable.iter_mut().map(|(_, example)| example).collect();
            drop_labels_of_one_class(&mut examples)?.iter().for_each(|it| tracing::warn!("{it}"));
        }
        let mut study = Dataset::default();
        for (place, example) in usable {
            let row = &rows[place];
            let entries: Vec<_> = row.content.iter().flat_map(|it| it.images.clone()).collect();
            match loader.load(&entries) {
                Ok(images) => study.add(example, entries, &images),
                Err(error) => left_out.add_row(error.at(row.place()).spelled(as_flag), row),
            }
        }
        ensure!(
            study.has_labels(),
            "{name} has no usable labelled row; {}, or take the labels from a larger model's \
             answers with --teacher",
            how_to_label(&input)
        );
        if let repeated @ 1.. = study.repeated_rows() {
            tracing::info!("{repeated} rows of {name} repeat earlier ones, and count only once");
        }
        if let Purpose::Test(training) = purpose
            && let shared @ 1.. = study.drop_labels_shared_with(training)
        {
            ensure!(
                study.has_labels(),
                "every labelled row of {name} is in the input too, and so tests nothing"
            );
            tracing::warn!(
                "{shared} labels of --test are left out, as the input has copies of their rows"
            );
        }
        let (count, columns) = (rows.len() as u64, input.state_columns());
        Ok(Self { study, loader, left_out, count, columns })
    }

    /// Runs the errands that need direct answers, and then the rest. A row whose direct question
    /// fails, as a list that is too long does, is among the rest.
    pub fn observe(
        &mut self,
        engine: &Engine,
        cache: &mut Cache,
        needs: &FeatureRequest,
    ) -> anyhow::Result<()> {
        for is_direct in [true, false] {
            let (observing, errands) = needs.missing(is_direct, cache);
            if !errands.is_empty() {
                let and = if is_direct { " and direct answers" } else { "" };
                tracing::info!("Reading the hidden states{and} of {} rows", errands.len());
            }
            let rows = errands.clone().into_iter().map(move |errand| {
                let (line, envelope) = errand.request();
                Row::on_line(line, Ok(envelope), Vec::new())
            });
            let outcomes = judge_rows(engine, rows, self.loader.clone(), Some(observing))?;
            for (errand, outcome) in errands.iter().zip(outcomes) {
                match outcome? {
                    Ok(response) => (errand.keys().zip(response.observations))
                        .try_for_each(|(key, observation)| cache.put(&key, observation))
                        .context("cannot keep the hidden states on disk")?,
                    Err(rejected) if is_direct => tracing::debug!("{}", rejected.error),
                    Err(rejected) => self.left_out.add(rejected.error),
                }
            }
        }
        Ok(())
    }
}
