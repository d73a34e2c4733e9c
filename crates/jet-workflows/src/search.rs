//! Filtering and ranking: one question about the rows of any number of inputs.

use std::path::Path;

use jet_core::wire::{self, Mode};
use jet_core::{Answer, Error, ErrorCode, Question, QuestionKind, Request, Setting};
use jet_engine::Engine;
use jet_formats::{Heading, Input, InputFormat, ReadOptions, has_files_as_rows, unless_dash};

use crate::error::{Result, ensure};
use crate::job::Job;
use crate::monitor::{Amount, Summary};
use crate::rows::batching_for;
use crate::wanted::Wanted;

/// The id of a question that is asked alone.
pub(crate) const QUESTION_ID: &str = "answer";

/// Which rows [`Job::filter`] keeps. By default, those that get a yes or any tag.
#[derive(Clone, Debug, Default)]
#[non_exhaustive]
pub struct FilterOptions {
    /// The options, levels or tags that keep a row. A choice and a scale need at least one.
    pub keep: Vec<String>,
    /// The least probability that counts; by default 0.5, or that of the likeliest option or level.
    pub threshold: Option<f64>,
    /// Whether to keep the other rows instead. A row that fails is never kept.
    pub invert: bool,
}

/// How [`Job::rank`] orders rows. By default, by falling probability of yes, or falling score.
#[derive(Clone, Debug, Default)]
#[non_exhaustive]
pub struct RankOptions {
    /// The options, levels or tags whose probability is ranked by. A choice needs at least one.
    pub by: Vec<String>,
    /// The most rows to give.
    pub top: Option<usize>,
}

/// What filtering and ranking give, in the order in which to print it.
#[derive(Debug)]
#[non_exhaustive]
#[allow(clippy::large_enum_variant, reason = "nearly every value is a row")]
pub enum Found {
    /// The header of the table rows that follow.
    Heading(Heading),
    /// A row, or a file of a folder.
    #[non_exhaustive]
    Row {
        /// As it stands in the input, with a line end. For a file, its path.
        text: String,
        /// The probability or score that it was kept or ranked by.
        value: f64,
        /// Its answer.
        answer: Answer,
    },
    /// A row or an input that could not be judged. The others still are.
    Failure(Error),
}

/// What happens as the inputs are judged.
#[allow(clippy::large_enum_variant, reason = "nearly every value is a row")]
enum Event {
    /// An input begins. A table has a heading.
    Input(Option<Heading>),
    Row(String, Answer),
    Failure(Error),
}

impl Job {
    /// Gives `found` each row that gets the wanted answer, as soon as it is judged.
    pub fn filter(
        &self,
        question: &Question,
        inputs: &[impl AsRef<Path>],
        options: &FilterOptions,
        mut found: impl FnMut(Found) -> Result<()>,
    ) -> Result<Summary> {
        let (job, needs_keys) = (self.asking(question)?, !question.kind().is_yes_or_no());
        let keep = (Setting::Keep, &options.keep[..]);
        let wanted = Wanted::new(question, keep, options.threshold, needs_keys)?;
        let (mut rows, mut last_header) = (0, None);
        let summary = job.search(inputs, |event| match event {
            Event::Input(Some(heading)) => {
                let before = last_header.replace(heading.line.trim_end().to_owned());
                if before == last_header { Ok(()) } else { found(Found::Heading(heading)) }
            }
            Event::Row(text, answer) if wanted.is_met(&answer) != options.invert => {
                rows += 1;
                found(Found::Row { text, value: wanted.value(&answer), answer })
            }
            Event::Input(None) | Event::Row(..) => Ok(()),
            Event::Failure(error) => found(Found::Failure(error)),
        })?;
        Ok(Summary { rows, ..summary })
    }

    /// Gives `found` the rows, best first, once all are judged. Equal rows keep their order.
    pub fn rank(
        &self,
        question: &Question,
        inputs: &[impl AsRef<Path>],
        options: &RankOptions,
        mut found: impl FnMut(Found) -> Result<()>,
    ) -> Result<Summary> {
        let (job, needs_keys) = (self.asking(question)?, question.kind() == QuestionKind::Choice);
        let wanted = Wanted::new(question, (Setting::By, &options.by), None, needs_keys)?;
        let top = options.top.unwrap_or(usize::MAX);
        let keep_best = |rows: &mut Vec<(f64, String, Answer)>| {
            rows.sort_by(|a, b| b.0.total_cmp(&a.0));
            rows.truncate(top);
        };
        let columns = |it: &Heading| (it.line.trim_end().to_owned(), it.delimiter);
        let (mut rows, mut first) = (Vec::new(), None);
        let summary = job.search(inputs, |event| {
            match event {
                Event::Input(heading) => ensure!(
                    heading.as_ref().map(columns)
                        == first.get_or_insert(heading).as_ref().map(columns),
                    "the inputs have different headers, so their rows make no one table; rank each \
                     by itself"
                ),
                Event::Row(text, answer) => rows.push((wanted.value(&answer), text, answer)),
                Event::Failure(error) => found(Found::Failure(error))?,
            }
            if rows.len() / 2 > top {
                keep_best(&mut rows);
            }
            Ok(())
        })?;
        keep_best(&mut rows);
        let summary = Summary { rows: rows.len() as u64, ..summary };
        let rows = rows.into_iter().map(|(value, text, answer)| Found::Row { text, value, answer });
        first.flatten().map(Found::Heading).into_iter().chain(rows).try_for_each(found)?;
        Ok(summary)
    }

    /// The same job with just this question, and its profile in memory.
    pub(crate) fn asking(&self, question: &Question) -> Result<Self> {
        wire::validate(&Request::new("").question("question", question.clone()))?;
        let mut job = self.clone();
        job.questions = None;
        job.question(QUESTION_ID, question.clone()).with_profile_read()
    }

    /// For a question that is asked alone, no column holds labels unless the job says so, and to name a
    /// column of images is to ask for them.
    pub(crate) fn unlabelled_options(&self, path: &Path) -> Result<ReadOptions> {
        let options = self.read_options(path, InputFormat::Lines)?;
        let mode = if self.image_column.is_empty() { options.mode } else { Mode::Multimodal };
        Ok(ReadOptions { mode, infers_labels: false, ..options })
    }

    fn search(
        &self,
        paths: &[impl AsRef<Path>],
        mut take: impl FnMut(Event) -> Result<()>,
    ) -> Result<Summary> {
        let open = |path: &Path| -> Result<Input> {
            let name = unless_dash(path).map(|it| it.display().to_string());
            let options = ReadOptions { is_verbatim: true, name, ..self.unlabelled_options(path)? };
            Ok(Input::open(unless_dash(path), options)?)
        };
        // Files of rows are opened in their turn, since there may be more than can be open at once.
        let (mut inputs, mut files) = (Vec::new(), (0, 0));
        let has_images = self.multimodal || !self.image_column.is_empty();
        for path in paths.iter().map(AsRef::as_ref) {
            let folder = has_files_as_rows(path).then(|| open(path)).transpose()?;
            let of_rows = if has_images { (0, 1) } else { (1, 0) };
            let (texts, images) = folder.as_ref().map_or(of_rows, Input::texts_and_images);
            files = (files.0 + texts, files.1 + images);
            inputs.push((path, folder));
        }
        let (engine, mut summary) = (self.load_engine(files)?, Summary::default());
        let admits_images = self.admits_images(&engine, files)?;
        for folder in inputs.iter_mut().flat_map(|(_, folder)| folder) {
            if !admits_images {
                folder.leave_out_images();
            }
            summary.unread_files += folder.unread_files();
        }
        let lengths: Vec<_> = inputs.iter().map(length).collect();
        let end = Amount { bytes: lengths.iter().copied().sum(), rows: self.limit };
        let pass = self.monitor.begin_pass(end, Amount::default());
        let mut take = |event| {
            summary.failed += u64::from(matches!(event, Event::Failure(_)));
            take(event)
        };
        let mut rows_left = self.limit;
        for ((path, folder), length) in inputs.into_iter().zip(lengths) {
            if rows_left == Some(0) {
                break;
            }
            match folder.map_or_else(|| open(path), Ok) {
                Ok(mut input) => {
                    input.options.limit = rows_left;
                    let rows = self.search_input(&engine, input, paths.len() > 1, &mut take)?;
                    rows_left = rows_left.map(|left| left - rows);
                }
                Err(error) => take(Event::Failure(error))?,
            }
            pass.end_input(length.unwrap_or(0));
        }
        Ok(Summary { time_for_rest: pass.time_for_rest(), ..summary })
    }

    /// Returns how many rows it had.
    fn search_input(
        &self,
        engine: &Engine,
        input: Input,
        is_one_of_many: bool,
        take: &mut impl FnMut(Event) -> Result<()>,
    ) -> Result<u64> {
        take(Event::Input(input.heading().cloned()))?;
        // A line's number alone would not tell where it is.
        let name = (is_one_of_many && input.skipped_files().is_none()).then(|| input.name.clone());
        let mut rows = 0;
        for row in self.judge_input(engine, batching_for(&input), input, false)? {
            rows += u64::from(row.is_ok());
            take(match row.map(|row| (row.outcome, row.cells)) {
                Ok((Ok(mut response), cells)) => {
                    let Some((_, answer)) = response.answers.pop() else { continue };
                    Event::Row(cells.concat(), answer)
                }
                Ok((Err(rejected), _)) => {
                    Event::Failure(name.iter().cloned().fold(rejected.error, Error::at))
                }
                Err(error) if error.code() == ErrorCode::Cancelled => return Err(error),
                Err(error) => Event::Failure(error),
            })?;
        }
        Ok(rows)
    }
}

/// None for a stream.
fn length((path, folder): &(&Path, Option<Input>)) -> Option<u64> {
    let of_file =
        || unless_dash(path)?.metadata().ok().filter(|it| it.is_file()).map(|it| it.len());
    folder.as_ref().map_or_else(of_file, Input::length)
}
