//! Takes the rows of several paths through the engine, for `jet filter` and `jet rank`.

use std::io::{self, IsTerminal};
use std::path::{Path, PathBuf};

use jet_core::{Answer, Question, Setting};
use jet_engine::{Batching, Engine};
use jet_formats::{
    Heading, ImageLoader, Input, InputFormat, OutputFile, Questions, files_of, has_files_as_rows,
    unless_dash,
};

use crate::flags::{EngineFlags, ImageFlags, QuestionFlags, ReadingFlags};
use crate::judging::{Answers, admit_images};
use crate::messages;
use crate::meter::{Extent, Meter};
use crate::progress;

#[derive(clap::Args)]
pub struct RowFlags {
    #[command(flatten)]
    pub question: QuestionFlags,

    /// Files of rows, or folders and images, whose rows are files [default: standard input]
    #[arg(value_name = "PATH")]
    paths: Vec<PathBuf>,

    /// The same as PATH
    #[arg(long, short, value_name = "PATH", help_heading = "Input")]
    input: Vec<PathBuf>,

    #[command(flatten)]
    reading: ReadingFlags,

    #[command(flatten)]
    engine: EngineFlags,

    #[command(flatten)]
    images: ImageFlags,
}

/// What a command is told as the rows are judged.
pub enum Event<'a> {
    /// An input begins. A table has a heading.
    Input(Option<&'a Heading>),
    /// A row as it was, with its line end, and its answer.
    Row(String, &'a Answer),
}

/// A run that has all it needs but the model.
pub struct Run<'a> {
    flags: &'a RowFlags,
    questions: Questions,
    /// Files of rows are opened in their turn, since there may be more than can be open at once.
    inputs: Vec<(PathBuf, Option<Input>)>,
    output: OutputFile,
}

impl RowFlags {
    pub fn prepare(&self, command: &str, question: Question) -> anyhow::Result<Run<'_>> {
        // A column with a question's id is hidden as its labels, and any short id is some table's text.
        let questions = Questions::from([(self.question.text.clone(), question)]);
        let mut paths = [&self.input[..], &self.paths].concat();
        paths.extend(paths.is_empty().then(|| "-".into()));
        let (mut inputs, mut in_use) = (Vec::new(), self.engine.files_read());
        for path in paths {
            if let Some(Err(cause)) = unless_dash(&path).map(Path::metadata) {
                let hint = self.question.hint_for_missing_file(command);
                anyhow::bail!("cannot read {}: {cause}{hint}", path.display());
            }
            let input =
                has_files_as_rows(&path).then(|| self.open(&path, &questions)).transpose()?;
            in_use.extend(files_of(&path));
            inputs.push((path, input));
        }
        let output = OutputFile::claim(Setting::Output, Path::new("-"), &in_use)?;
        Ok(Run { flags: self, questions, inputs, output })
    }

    fn open(&self, path: &Path, questions: &Questions) -> anyhow::Result<Input> {
        let mut options =
            self.reading.options(path, Some(questions.clone()), InputFormat::Lines)?;
        options.mode = self.reading.mode_by_columns();
        options.has_windows = self.engine.has_windows();
        options.is_verbatim = true;
        Ok(Input::open(unless_dash(path), options)?)
    }
}

impl Run<'_> {
    /// Prints what `take` makes of each event. Returns whether anything failed, which it has reported.
    pub fn judge(
        &mut self,
        mut take: impl FnMut(Event) -> anyhow::Result<String>,
    ) -> anyhow::Result<bool> {
        let RowFlags { reading, engine, images, .. } = self.flags;
        let engine = Engine::load(images.apply(engine.config_for(self.texts_and_images())))?;
        if !admit_images(&engine, self.texts_and_images())? {
            self.inputs.iter_mut().flat_map(|(_, input)| input).for_each(Input::leave_out_images);
        }
        let lengths: Vec<_> = self.inputs.iter().map(length).collect();
        let extent = Extent { bytes: lengths.iter().copied().sum(), rows: reading.limit };
        let is_typed = extent.bytes.is_none() && io::stdin().is_terminal();
        let meter = if is_typed { Meter::hidden() } else { Meter::start(extent, 0, 0)? };
        if is_typed {
            tracing::info!("Reading from the terminal; a PATH after the question reads a file");
        }
        let (mut rows, mut bytes, mut has_failed) = (0, 0, false);
        let names_inputs = self.inputs.len() > 1;
        for ((path, input), length) in std::mem::take(&mut self.inputs).into_iter().zip(lengths) {
            if reading.limit.is_some_and(|limit| rows >= limit) {
                break;
            }
            let mut fail = |message: String| {
                tracing::error!("{message}");
                has_failed = true;
            };
            let mut input = match input.map_or_else(|| self.flags.open(&path, &self.questions), Ok)
            {
                Ok(input) => input,
                Err(error) => {
                    fail(messages::describe(&error));
                    continue;
                }
            };
            input.options.limit = reading.limit.map(|limit| limit - rows);
            self.print(&take(Event::Input(input.heading()))?)?;
            let place = if names_inputs && input.skipped_files().is_none() {
                format!("{}: ", input.name)
            } else {
                String::new()
            };
            let batching = if length.is_some() { Batching::full() } else { Batching::eager() };
            let loader = ImageLoader::with_folder(input.folder(), images.limits());
            let answers = Answers::of_input(engine.channel(batching), input, loader)?;
            meter.follow(answers.canceller());
            for answer in answers {
                let answer = match answer {
                    Ok(answer) => answer,
                    Err(error) => {
                        fail(messages::describe(&error.into()));
                        break;
                    }
                };
                rows += 1;
                meter.show(rows, bytes + answer.bytes_consumed);
                match answer.outcome {
                    Ok(response) => {
                        self.print(&take(Event::Row(answer.cells.concat(), &response.answers[0]))?)?
                    }
                    Err(rejected) => fail(format!("{place}{}", rejected.error)),
                }
            }
            bytes += length.unwrap_or(0);
        }
        meter.sum_up_trial();
        Ok(has_failed)
    }

    pub fn print(&mut self, text: &str) -> io::Result<()> {
        if text.is_empty() {
            Ok(())
        } else {
            progress::suspend(|| self.output.append(text.as_bytes()))
        }
    }

    fn texts_and_images(&self) -> (usize, usize) {
        let of_rows = if self.flags.reading.names_images() { (0, 1) } else { (1, 0) };
        let each =
            self.inputs.iter().map(|(_, it)| it.as_ref().map_or(of_rows, Input::texts_and_images));
        each.fold((0, 0), |all, one| (all.0 + one.0, all.1 + one.1))
    }
}

/// None for a stream.
fn length((path, input): &(PathBuf, Option<Input>)) -> Option<u64> {
    let of_file =
        || unless_dash(path)?.metadata().ok().filter(|it| it.is_file()).map(|it| it.len());
    input.as_ref().map_or_else(of_file, Input::length)
}
