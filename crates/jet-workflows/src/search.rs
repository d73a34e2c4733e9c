//! Filtering and ranking: one question about the rows of any number of inputs.

use std::path::Path;

use jet_core::wire::{self, Mode};
use jet_core::{Answer, Error, ErrorCode, Question, QuestionKind, Request, Setting};
use jet_formats::{Heading, Input, InputFormat, ReadOptions};

use crate::agreement::Teaching;
use crate::answerer::Answerer;
use crate::error::{Result, ensure};
use crate::found::{Excerpt, Found};
use crate::heads::Heads;
use crate::inputs::Inputs;
use crate::job::Job;
use crate::monitor::{Amount, Summary};
use crate::rows::{JudgedRow, Marks, Place, batching_for};
use crate::selection::{FilterOptions, Next, Selection};
use crate::wanted::wanted;

/// The id of a question that is asked alone.
pub(crate) const QUESTION_ID: &str = "answer";
/// A search that may end early judges no more rows at a time, since those past its end are wasted.
const SHORT_BATCH: usize = 8;

/// How [`Job::rank`] orders rows. By default, by falling probability of yes, or falling score.
#[derive(Clone, Debug, Default)]
#[non_exhaustive]
pub struct RankOptions {
    /// The options, levels or tags whose probability is ranked by. A choice needs at least one.
    pub by: Vec<String>,
    /// The most rows to give.
    pub top: Option<usize>,
}

/// What happens as the inputs are judged.
#[allow(clippy::large_enum_variant, reason = "nearly every value is a row")]
enum Event {
    /// An input begins. A table has a heading, with its file.
    Input(Option<(Heading, Option<String>)>),
    File(Option<String>),
    /// A blank line has no answer.
    Row(Excerpt, Option<Answer>),
    Failure(Error),
}

/// How a search goes through its rows.
#[derive(Default)]
struct Search {
    may_end_early: bool,
    has_blank_lines: bool,
    /// Whether it is a filter that reads all its rows, so that heads or a sample could serve.
    has_shortcuts: bool,
    heads: Heads,
    teaching: Option<Teaching>,
    marks: Marks,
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
        let wanted = wanted(question, keep, options.threshold, needs_keys)?;
        if options.max_count == Some(0) {
            return Ok(Summary::default());
        }
        let (mut selection, mut last_header) = (Selection::new(options), None);
        let mut search = Search {
            may_end_early: options.max_count.is_some()
                || options.first_of_each_file
                || options.stops_at_first,
            has_blank_lines: options.context.is_some(),
            heads: job.saved_heads(Some((question, &wanted))),
            ..Search::default()
        };
        search.has_shortcuts = !search.may_end_early;
        ensure!(
            job.sample.is_none() || options.context.is_none(),
            "the rows of ",
            Setting::Sample,
            " are no neighbours, so they have no context"
        );
        if let Some(agreement) = &options.agreement {
            ensure!(
                !search.may_end_early,
                Setting::Agreement,
                " is about all the rows, so the filter cannot stop at the first ones"
            );
            let paths: Vec<_> = inputs.iter().map(AsRef::as_ref).collect();
            let mut outputs = job.outputs_apart_from(paths.iter().copied());
            let filter = Some((&wanted, options.invert));
            search.teaching = Some(Teaching::claim(&job, agreement, filter, &paths, &mut outputs)?);
        }
        let summary = job.search(inputs, search, |event| match event {
            Event::Input(table) => {
                selection.begin_file(true);
                if let Some((heading, path)) = table
                    && last_header.replace(heading.line.trim_end().to_owned()) != last_header
                {
                    found(Found::Heading(heading, path))?;
                }
                Ok(Next::Row)
            }
            Event::File(path) => {
                selection.begin_file(job.split.is_some());
                found(Found::File(path)).map(|()| Next::Row)
            }
            Event::Row(row, Some(answer)) if wanted.is_met(&answer) != options.invert => {
                selection.keep((row, wanted.value(&answer), answer), &mut found)
            }
            Event::Row(row, _) => selection.pass(Some(row), &mut found),
            Event::Failure(error) => {
                found(Found::Failure(error))?;
                selection.pass(None, &mut found)
            }
        })?;
        Ok(Summary { rows: selection.kept, ..summary })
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
        let wanted = wanted(question, (Setting::By, &options.by), None, needs_keys)?;
        let top = options.top.unwrap_or(usize::MAX);
        let keep_best = |rows: &mut Vec<(f64, Excerpt, Answer)>| {
            rows.sort_by(|a, b| b.0.total_cmp(&a.0));
            rows.truncate(top);
        };
        let columns = |(it, _): &(Heading, _)| (it.line.trim_end().to_owned(), it.delimiter);
        let (mut rows, mut first) = (Vec::new(), None);
        let summary = job.search(inputs, Search { heads: job.saved_heads(None), ..Search::default() }, |event| {
            match event {
                Event::Input(heading) => ensure!(
                    heading.as_ref().map(columns)
                        == first.get_or_insert(heading).as_ref().map(columns),
                    "the inputs have different headers, so their rows make no one table; rank each \
                     by itself"
                ),
                Event::Row(row, Some(answer)) => rows.push((wanted.value(&answer), row, answer)),
                Event::Row(_, None) | Event::File(_) => {}
                Event::Failure(error) => found(Found::Failure(error))?,
            }
            if rows.len() / 2 > top {
                keep_best(&mut rows);
            }
            Ok(Next::Row)
        })?;
        keep_best(&mut rows);
        let summary = Summary { rows: rows.len() as u64, ..summary };
        let rows = rows.into_iter().map(|(value, row, answer)| Found::Row { row, value, answer });
        first
            .flatten()
            .map(|(heading, path)| Found::Heading(heading, path))
            .into_iter()
            .chain(rows)
            .try_for_each(found)?;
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
        mut search: Search,
        mut take: impl FnMut(Event) -> Result<Next>,
    ) -> Result<Summary> {
        let keeps_blank_lines = search.has_blank_lines;
        let adjust = |it: &mut ReadOptions| {
            (it.is_verbatim, it.keeps_blank_lines) = (true, keeps_blank_lines)
        };
        let (mut inputs, answerer) = Inputs::with_answerer(self, paths, &adjust)?;
        let mut summary = Summary { unread_files: inputs.unread_files, ..Summary::default() };
        if let Some(teaching) = &mut search.teaching {
            // An input that cannot be read fails in its turn.
            let all = (0..paths.len()).flat_map(|index| inputs.reread(index));
            search.heads = teaching.run(self, answerer.engine()?, all, None)?;
        } else {
            let suits_heads = inputs.can_be_reread() && !inputs.has_images;
            self.offer(search.has_shortcuts && suits_heads, search.has_shortcuts);
        }
        let lengths = inputs.lengths();
        let end = Amount { bytes: lengths.iter().copied().sum(), rows: self.limit };
        let pass = self.monitor.begin_pass(end, Amount::default());
        let mut take = |event| {
            summary.failed += u64::from(matches!(event, Event::Failure(_)));
            take(event)
        };
        let mut rows_left = self.limit;
        for (index, length) in lengths.into_iter().enumerate() {
            match inputs.open(index) {
                Ok(mut input) => {
                    input.options.limit = rows_left;
                    let searched = self.search_input(
                        &answerer,
                        &mut search,
                        input,
                        paths.len() > 1,
                        &mut take,
                    )?;
                    let Some(rows) = searched else { break };
                    rows_left = rows_left.map(|left| left - rows);
                }
                Err(error) => _ = take(Event::Failure(error))?,
            }
            if rows_left == Some(0) {
                break;
            }
            pass.end_input(length.unwrap_or(0));
        }
        search.marks.sum_up(&self.monitor);
        search.teaching.into_iter().try_for_each(|it| it.save(self, summary.failed))?;
        Ok(Summary { judged: search.marks.rows, time_for_rest: pass.time_for_rest(), ..summary })
    }

    /// Returns how many rows it read, unless the whole search is to stop.
    fn search_input(
        &self,
        answerer: &Answerer,
        Search { may_end_early, heads, marks, .. }: &mut Search,
        input: Input,
        is_one_of_many: bool,
        take: &mut impl FnMut(Event) -> Result<Next>,
    ) -> Result<Option<u64>> {
        let (own_path, skipper, is_in_folder) =
            (input.options.name.clone(), input.skipper(), input.is_folder());
        take(Event::Input(input.heading().cloned().map(|heading| (heading, own_path.clone()))))?;
        if skipper.is_none() {
            take(Event::File(own_path.clone()))?;
        }
        // A line's number alone would not tell where it is.
        let name = (is_one_of_many && skipper.is_none()).then(|| input.name.clone());
        let (mut rows, mut current_file, mut is_skipped) = (0, None, false);
        let batching = batching_for(&input, heads, may_end_early.then_some(SHORT_BATCH));
        for row in self.judge_input(answerer, heads, batching, input, false)? {
            let JudgedRow { outcome, cells, place: Place { file, line, is_blank }, .. } = match row
            {
                Ok(row) => row,
                Err(error)
                    if matches!(
                        error.code(),
                        ErrorCode::Cancelled | ErrorCode::ModelUnavailable
                    ) =>
                {
                    return Err(error);
                }
                Err(error) => return take(Event::Failure(error)).map(|_| Some(rows)),
            };
            rows += 1;
            if file != current_file {
                (current_file, is_skipped) = (file.clone(), false);
                take(Event::File(file.clone()))?;
            }
            if is_skipped {
                continue;
            }
            outcome.iter().for_each(|response| marks.add(response));
            let (answered_by, truncated) =
                outcome.as_ref().map(|it| (it.answered_by, it.truncated)).unwrap_or_default();
            let row = Excerpt {
                text: cells.concat(),
                path: file.or(own_path.clone()),
                line,
                is_in_folder,
                answered_by,
                truncated,
            };
            let is_blank_line =
                is_blank && row.text.chars().all(|c| c.is_whitespace() || c == '\0');
            let next = take(match outcome {
                Ok(mut response) => Event::Row(row, response.answers.pop().map(|(_, it)| it)),
                Err(_) if is_blank_line => Event::Row(row, None),
                Err(rejected) => {
                    Event::Failure(name.iter().cloned().fold(rejected.error, Error::at))
                }
            })?;
            match (next, skipper.as_ref().zip(current_file.as_ref())) {
                (Next::Row, _) => {}
                (Next::Stop, _) => return Ok(None),
                (_, Some((skipper, file))) if next == Next::File || self.split.is_some() => {
                    skipper.skip_rest_of(file);
                    is_skipped = true;
                }
                _ => break,
            }
        }
        Ok(Some(rows))
    }
}
