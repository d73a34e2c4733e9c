//! The rows of one file as a dataset, and their way through the model.

use std::path::Path;

use jet_core::profile::StateColumns;
use jet_core::{Setting, phrase};
use jet_engine::Engine;
use jet_eval::{Dataset, FeatureRequest};
use jet_formats::{ImageLoader, Input, Questions, Row};

use super::cache::Cache;
use crate::error::{Context, Result, ensure};
use crate::job::Job;
use crate::labelled::{LabelledRows, Labels, LeftOut};
use crate::monitor::Monitor;
use crate::rows::run_rows;

/// A `Dataset`, which is all that `jet_eval` needs, with what it takes to run a model on its rows.
pub struct Examples {
    pub dataset: Dataset,
    pub left_out: LeftOut,
    /// How many rows the file has, usable or not.
    pub row_count: u64,
    /// What the model sees of them.
    pub columns: Option<StateColumns>,
    /// What they are all asked.
    pub questions: Option<Questions>,
    /// How many text files and images, if it is a folder.
    pub texts_and_images: (usize, usize),
    loader: ImageLoader,
    monitor: Monitor,
}

impl Examples {
    /// The answers in the `teacher`'s file label the rows that have no label.
    pub fn for_training(job: &Job, input: Input, teacher: Option<&Path>) -> Result<Self> {
        let mut labelled = LabelledRows::read(job, input, Labels::Read)?;
        if let Some(path) = teacher {
            let taught =
                pseudo_label(&mut labelled, path).context(|| Setting::Teacher.cannot_use(path))?;
            job.monitor
                .note(format!("The teacher labels {taught} of {} rows", labelled.rows.len()));
        }
        labelled.drop_labels_of_one_class()?;
        Self::new(job, labelled)
    }

    /// Without the labels of rows that the `training` set has too, which would flatter the test.
    pub fn for_testing(job: &Job, path: &Path, training: &Self) -> Result<Self> {
        let mut job = job.clone();
        (job.limit, job.sample) = (None, None);
        let input = job.open_labelled(path, training.columns.clone(), None)?;
        let name = input.name.clone();
        let mut test = Self::new(&job, LabelledRows::read(&job, input, Labels::Read)?)?;
        if let shared @ 1.. = test.dataset.drop_labels_shared_with(&training.dataset) {
            ensure!(
                test.dataset.has_labels(),
                "every labelled row of {name} is in the input too, and so tests nothing"
            );
            let why = " are left out, as the input has copies of their rows";
            job.monitor.warn(phrase!("{shared} labels of ", Setting::Test, why));
        }
        Ok(test)
    }

    fn new(job: &Job, labelled: LabelledRows) -> Result<Self> {
        let (lack_of_labels, mut dataset) = (labelled.lack_of_labels(), Dataset::default());
        let questions = labelled.questions();
        let LabelledRows { input, loader, texts_and_images, rows, examples, mut left_out } =
            labelled;
        for (index, example) in examples {
            let row = &rows[index];
            let entries: Vec<_> = row.content.iter().flat_map(|it| it.images.clone()).collect();
            match loader.load(&entries) {
                Ok(images) => dataset.add(example, entries, &images),
                Err(error) => left_out.add_row(error.at(row.place()), row),
            }
        }
        ensure!(
            dataset.has_labels(),
            lack_of_labels,
            ", or take the labels from a larger model's answers with ",
            Setting::Teacher,
        );
        if let (repeated @ 1.., name) = (dataset.repeated_rows(), &input.name) {
            job.monitor.note(phrase!(
                "{repeated} rows of {name} repeat earlier ones, and count only once"
            ));
        }
        let (row_count, columns, monitor) =
            (rows.len() as u64, input.state_columns(), job.monitor.clone());
        Ok(Self {
            dataset,
            left_out,
            row_count,
            columns,
            questions,
            texts_and_images,
            loader,
            monitor,
        })
    }

    /// Has the model compute what the cache lacks of `wanted`. The rows that need a zero-shot answer
    /// too go first. One whose zero-shot question fails, as a list that is too long does, is tried
    /// again with the rest.
    pub fn observe(
        &mut self,
        engine: &Engine,
        cache: &mut Cache,
        wanted: &FeatureRequest,
    ) -> Result<()> {
        for is_zero_shot in [true, false] {
            let (observing, missing) = wanted.missing(is_zero_shot, cache);
            if !missing.is_empty() {
                let and = if is_zero_shot { " and zero-shot answers" } else { "" };
                self.monitor
                    .note(format!("Reading the hidden states{and} of {} rows", missing.len()));
            }
            let rows = missing.clone().into_iter().map(|row| {
                let (line, envelope) = row.request();
                Ok(Row::on_line(line, Ok(envelope), Vec::new()))
            });
            let channel = engine.observe(observing);
            run_rows(channel, rows, &self.loader, &self.monitor, |index, observations| {
                match observations {
                    Ok(observations) => (missing[index].keys().zip(observations))
                        .try_for_each(|(key, observation)| cache.put(&key, observation))
                        .context(|| "cannot keep the hidden states on disk")?,
                    Err(error) if is_zero_shot => tracing::debug!("{error}"),
                    Err(error) => self.left_out.add(error),
                }
                Ok(())
            })?;
        }
        Ok(())
    }
}

/// Returns how many rows got a label.
fn pseudo_label(labelled: &mut LabelledRows, teacher: &Path) -> Result<usize> {
    let mut taught = 0;
    labelled.read_other_run(teacher, |example, answers| {
        answers.pseudo_label(example).map(|is_taught| taught += usize::from(is_taught))
    })?;
    ensure!(
        taught > 0,
        "it answers no unlabelled question of the input; the rows' texts and the questions' ids must \
         be the same in both"
    );
    Ok(taught)
}
