//! Takes the rows of several paths through the engine, for `jet filter` and `jet rank`.

use std::io::{self, IsTerminal};
use std::path::{Path, PathBuf};

use jet_core::{Answer, Question, Setting};
use jet_engine::{Batching, Engine};
use jet_formats::{
    FileKind, Heading, ImageLoader, Input, OutputFile, Outputs, Replacing, files_of,
    has_files_as_rows, unless_dash,
};

use crate::flags::{EngineFlags, ImageFlags, QuestionFlags, ReadingFlags};
use crate::judging::{Answers, admit_images, load_engine};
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
    question: Question,
    /// Files of rows are opened in their turn, since there may be more than can be open at once.
    inputs: Vec<(PathBuf, Option<Input>)>,
    output: OutputFile,
    /// The documents, archives and images in its folders that were not judged.
    pub unread_files: u64,
}

impl RowFlags {
    pub fn prepare(&self, command: &str, question: Question) -> anyhow::Result<Run<'_>> {
        let mut paths = [&self.input[..], &self.paths].concat();
        paths.extend(paths.is_empty().then(|| "-".into()));
        let (mut inputs, mut in_use) = (Vec::new(), self.engine.files_read());
        for path in paths {
            if let Some(Err(cause)) = unless_dash(&path).map(Path::metadata) {
                let hint = self.question.hint_for_missing_file(command);
                anyhow::bail!("cannot read {}: {cause}{hint}", path.display());
            }
            let input =
                has_files_as_rows(&path).then(|| self.open(&path, &question)).transpose()?;
            in_use.extend(files_of(&path));
            inputs.push((path, input));
        }
        let output = Outputs::new(in_use, Replacing::default()).stream(
            Setting::Output,
            Path::new("-"),
            FileKind::Answers,
        )?;
        Ok(Run { flags: self, question, inputs, output, unread_files: 0 })
    }

    fn open(&self, path: &Path, question: &Question) -> anyhow::Result<Input> {
        let mut options = self.reading.for_question(path, question, &self.engine)?;
        (options.is_verbatim, options.name) =
            (true, unless_dash(path).map(|it| it.display().to_string()));
        Ok(Input::open(unless_dash(path), options)?)
    }
}

impl Run<'_> {
    /// Prints what `take` makes of each event. Returns whether anything failed, which it has reported.
    pub fn judge(
        &mut self,
        prints_rows: bool,
        mut take: impl FnMut(Event) -> anyhow::Result<String>,
    ) -> anyhow::Result<bool> {
        let RowFlags { reading, engine, images, .. } = self.flags;
        let files = self.texts_and_images();
        let engine = load_engine(images.apply(engine.config_for(files)), files)?;
        if !admit_images(&engine, files)? {
            self.inputs.iter_mut().flat_map(|(_, input)| input).for_each(Input::leave_out_images);
        }
        self.unread_files =
            self.inputs.iter().flat_map(|(_, input)| input).map(Input::unread_files).sum();
        let lengths: Vec<_> = self.inputs.iter().map(length).collect();
        let extent = Extent { bytes: lengths.iter().copied().sum(), rows: reading.limit };
        let is_typed = extent.bytes.is_none() && io::stdin().is_terminal();
        // The next program may print on the line that a bar is drawn on.
        let meter = if is_typed || (prints_rows && self.output.is_pipe()) {
            Meter::hidden()
        } else {
            Meter::start(extent, 0, 0)?
        };
        if is_typed {
            tracing::info!("Reading from the terminal; a PATH after the question reads a file");
        }
        let mut pass = Pass {
            engine,
            meter,
            rows: 0,
            bytes: 0,
            names_inputs: self.inputs.len() > 1,
            has_failed: false,
        };
        for ((path, input), length) in std::mem::take(&mut self.inputs).into_iter().zip(lengths) {
            let rows_left = reading.limit.map(|limit| limit - pass.rows);
            if rows_left == Some(0) {
                break;
            }
            match input.map_or_else(|| self.flags.open(&path, &self.question), Ok) {
                Ok(mut input) => {
                    input.options.limit = rows_left;
                    let loader = ImageLoader::with_folder(input.folder(), images.limits());
                    pass.through(input, loader, |event| Ok(self.print(&take(event)?)?))?;
                }
                Err(error) => pass.fail(&messages::describe(&error)),
            }
            pass.bytes += length.unwrap_or(0);
        }
        pass.meter.sum_up_trial();
        Ok(pass.has_failed)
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

/// One engine's way through the inputs.
struct Pass {
    engine: Engine,
    meter: Meter,
    rows: u64,
    /// Of the inputs before the current one.
    bytes: u64,
    /// Whether a line's number alone would not tell where it is.
    names_inputs: bool,
    has_failed: bool,
}

impl Pass {
    fn through(
        &mut self,
        input: Input,
        loader: ImageLoader,
        mut take: impl FnMut(Event) -> anyhow::Result<()>,
    ) -> anyhow::Result<()> {
        take(Event::Input(input.heading()))?;
        let has_lines = input.skipped_files().is_none();
        let place = if self.names_inputs && has_lines {
            format!("{}: ", input.name)
        } else {
            String::new()
        };
        let batching = if input.length().is_some() { Batching::full() } else { Batching::eager() };
        let answers = Answers::of_input(self.engine.channel(batching), input, loader, false)?;
        self.meter.follow(answers.canceller());
        for answer in answers {
            let Ok(answer) = answer.map_err(|error| self.fail(&messages::describe(&error.into())))
            else {
                break;
            };
            self.rows += 1;
            self.meter.show(self.rows, self.bytes + answer.bytes_consumed);
            match answer.outcome {
                Ok(response) => take(Event::Row(answer.cells.concat(), &response.answers[0]))?,
                Err(rejected) => self.fail(&format!("{place}{}", rejected.error)),
            }
        }
        Ok(())
    }

    fn fail(&mut self, message: &str) {
        tracing::error!("{message}");
        self.has_failed = true;
    }
}

/// None for a stream.
fn length((path, input): &(PathBuf, Option<Input>)) -> Option<u64> {
    let of_file =
        || unless_dash(path)?.metadata().ok().filter(|it| it.is_file()).map(|it| it.len());
    input.as_ref().map_or_else(of_file, Input::length)
}
