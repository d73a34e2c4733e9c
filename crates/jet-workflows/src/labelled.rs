//! What evaluating, calibrating and learning share: labelled rows, and the profile's file.

use std::path::Path;

use jet_core::profile::{Profile, StateColumns};
use jet_core::{Error, Phrase, Setting, phrase};
use jet_eval::{Answers, Example};
use jet_formats::{
    AtomicFile, ImageLoader, Input, Questions, Row, Saved, Wording, reads_documents,
};

use crate::error::{Context, Result};
use crate::job::Job;
use crate::monitor::Monitor;

/// One mistake often fails every row of a file, so only so many are named.
const MOST_NAMED: usize = 10;

/// What calibrating or learning gave.
#[derive(Clone, Debug)]
#[non_exhaustive]
pub struct Fitted {
    /// Use it with `EngineConfig::profile`.
    pub profile: Profile,
    /// What was fitted and how well it does, as text for a person.
    pub summary: String,
    /// Reasons to doubt it.
    pub warnings: Vec<String>,
    /// How many rows could not be used.
    pub failed: usize,
}

/// All of an input, read before the model's slow work so that wrong labels show at once.
pub(crate) struct LabelledRows {
    pub input: Input,
    pub loader: ImageLoader,
    /// How many text files and images it has, if it is a folder.
    pub texts_and_images: (usize, usize),
    pub rows: Vec<Row>,
    /// The usable rows with their labels checked, each with its index in `rows`.
    pub examples: Vec<(usize, Example)>,
    pub left_out: LeftOut,
}

#[derive(Clone, Copy, PartialEq)]
pub(crate) enum Labels {
    Read,
    Ignored,
}

impl Job {
    /// A test file takes the `columns` that the model saw of the training file. `answers` are saved ones for it.
    pub(crate) fn open_labelled(
        &self,
        path: &Path,
        columns: Option<StateColumns>,
        answers: Option<&Path>,
    ) -> Result<Input> {
        let input = self.open(path, |reading| {
            reading.profile_columns = columns.or(reading.profile_columns.take());
            reading.reads_documents = answers.is_none_or(|answers| reads_documents(path, answers));
        })?;
        let name = &input.name;
        if input.has_unused_answers() && self.label_column.is_empty() {
            let hint = format!("To use the corrected answers in {name} as labels, add ");
            self.monitor.note(phrase!(hint, Setting::Corrected));
        }
        if let files @ 1.. = input.unlabelled_files() {
            self.monitor
                .note(phrase!("{files} files of {name} are in no folder that names an answer"));
        }
        Ok(input)
    }

    /// If rows failed, an existing profile may be the better one. It is kept, and the new one goes beside it.
    pub(crate) fn write_profile(
        &self,
        profile: &Profile,
        output: Option<AtomicFile>,
        failed_rows: usize,
    ) -> Result<()> {
        self.monitor.check_cancelled()?;
        let Some(mut output) = output else { return Ok(()) };
        if failed_rows == 0 || self.overwrite || !output.holds_earlier_output() {
            return Ok(output.write(&profile.to_json())?);
        }
        let beside = output.write_beside(&profile.to_json())?;
        self.monitor.warn(phrase!(
            "rows failed, so the earlier profile is kept, and this run's is in ",
            format!("{}; ", beside.display()),
            Setting::Overwrite,
            " replaces it all the same",
        ));
        Ok(())
    }
}

impl LabelledRows {
    pub fn read(job: &Job, mut input: Input, labels: Labels) -> Result<Self> {
        let (texts_and_images, loader) = (input.texts_and_images(), job.image_loader(&input));
        let (rows, mut examples) = (input.read_labelled()?, Vec::new());
        let mut left_out = LeftOut::new(&job.monitor);
        for (index, row) in rows.iter().enumerate() {
            match example_of(row, labels) {
                Ok(example) => examples.push((index, example)),
                Err(error) => left_out.add_row(error, row),
            }
        }
        Ok(Self { input, loader, texts_and_images, rows, examples, left_out })
    }

    /// What every row is asked, if all are asked the same.
    pub fn questions(&self) -> Option<Questions> {
        let mut asked = self.examples.iter().map(|(_, example)| &example.request.questions);
        asked.next().filter(|&first| asked.all(|other| other == first)).cloned()
    }

    /// The start of the error for an input that has no labels.
    pub fn lack_of_labels(&self) -> Phrase {
        let is_folder = self.input.skipped_files().is_some();
        let remedy = if is_folder {
            phrase!(
                "put its files in folders that are named after their answers, such as yes and no"
            )
        } else {
            let setting = Setting::LabelColumn;
            phrase!("give each request `expected`, or name a table's labels with ", setting)
        };
        phrase!(&*self.input.name, " has no usable labelled row; ", remedy)
    }

    /// Nothing can be fitted to a question whose labels are all the same.
    pub fn drop_labels_of_one_class(&mut self) -> Result<()> {
        let mut examples: Vec<_> = self.examples.iter_mut().map(|(_, example)| example).collect();
        let warnings = jet_eval::drop_labels_of_one_class(&mut examples)?;
        warnings.into_iter().for_each(|warning| self.left_out.monitor.warn(warning));
        Ok(())
    }

    pub fn saved(&self, path: &Path, wording: Wording) -> Result<Saved> {
        Ok(Saved::read(path, &self.rows, &self.input, &self.loader, wording)?)
    }

    /// For each example, its answers in another run's file, which may have worded the questions
    /// otherwise. `accept` sees each, and may find that it does not fit.
    pub fn read_other_run(
        &mut self,
        path: &Path,
        mut accept: impl FnMut(&mut Example, &Answers) -> Result<()>,
    ) -> Result<Vec<Option<Answers>>> {
        let saved = self.saved(path, Wording::Any)?;
        let answers = |(index, example): &mut (usize, Example)| {
            let answered = saved.of_row(*index).filter(|(_, it)| it.get("error").is_none());
            let Some((number, response)) = answered else { return Ok(None) };
            let answers = Answers::from_json(&response);
            let accepted = answers.and_then(|it| accept(example, &it).map(|()| Some(it)));
            accepted.context(|| misfit(number, example))
        };
        self.examples.iter_mut().map(answers).collect()
    }
}

pub(crate) fn misfit(answer: usize, Example { line, .. }: &Example) -> String {
    format!("answer {answer} does not fit line {line} of the input")
}

fn example_of(row: &Row, labels: Labels) -> Result<Example> {
    let envelope = row.content.as_ref().map_err(|rejected| rejected.error.clone())?;
    let expected = envelope.expected.as_ref().filter(|_| labels == Labels::Read);
    let example = Example::new(row.line, envelope.request.clone(), expected);
    let mut example = example.map_err(|error: Error| error.at(row.place()))?;
    (example.sheet_row, example.id) = (row.sheet_row, row.id.clone());
    Ok(example)
}

/// Counts the rows that cannot be used, and names the first few.
pub(crate) struct LeftOut {
    count: usize,
    monitor: Monitor,
}

impl LeftOut {
    pub fn new(monitor: &Monitor) -> Self {
        Self { count: 0, monitor: monitor.clone() }
    }

    /// The `reason` starts with the row's line.
    pub fn add_row(&mut self, reason: impl Into<Phrase>, Row { sheet_row, id, .. }: &Row) {
        let id = id.as_ref().map(|id| format!(", {id:?}")).unwrap_or_default();
        let name = sheet_row.map(|row| format!(" (row {row}{id})")).unwrap_or_default();
        self.add(phrase!(reason, name));
    }

    pub fn add(&mut self, reason: impl Into<Phrase>) {
        self.count += 1;
        if self.count <= MOST_NAMED {
            self.monitor.warn(phrase!("Left out ", reason));
        }
    }

    /// How many there were. It says how many were not named.
    pub fn finish(self) -> usize {
        if let unnamed @ 1.. = self.count.saturating_sub(MOST_NAMED) {
            self.monitor.warn(phrase!("{unnamed} more rows were left out"));
        }
        self.count
    }
}
