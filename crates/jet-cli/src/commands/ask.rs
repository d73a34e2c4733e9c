//! `jet ask`. Scripts act on its exit status, so no failure may end it with 0 or 1.

use std::fs::File;
use std::io::{self, ErrorKind, IsTerminal, Write};
use std::path::{Path, PathBuf};

use anyhow::{Context, anyhow, bail, ensure};
use jet_core::scoring::{YES, chosen_tags, first_mode};
use jet_core::{Answer, Image, Question, QuestionKind, Request};
use jet_engine::{Batching, Engine, Response};
use jet_formats::{ImageLoader, Input, ReadOptions, read_whole, unless_dash};
use serde_json::Value;

use crate::flags::{EngineFlags, ImageFlags, QUESTION_ID, QuestionFlags, ReadingFlags, weight};
use crate::judging::admit_images;
use crate::meter::{Extent, Meter};
use crate::outcome::Outcome;
use crate::shell::answer_names;

#[derive(clap::Args)]
pub struct Args {
    #[command(flatten)]
    question: QuestionFlags,

    /// A text or an image, all of which is the state [default: standard input]
    file: Option<PathBuf>,

    /// The state itself
    #[arg(long, allow_hyphen_values = true, conflicts_with_all = ["file", "input"])]
    text: Option<String>,

    /// The least weight that counts as a yes, or chooses a tag [default: 0.5]
    #[arg(long, value_name = "P", value_parser = weight)]
    threshold: Option<f64>,

    /// Print the response, as `jet judge` does; --threshold then moves only the exit status
    #[arg(long)]
    json: bool,

    /// The same as FILE
    #[arg(long, short, value_name = "FILE", conflicts_with = "file", help_heading = "Input")]
    input: Option<PathBuf>,

    #[command(flatten)]
    reading: ReadingFlags,

    #[command(flatten)]
    engine: EngineFlags,

    #[command(flatten)]
    images: ImageFlags,
}

pub fn run(args: Args) -> anyhow::Result<Outcome> {
    let question = args.question.question("ask")?;
    ensure!(
        args.threshold.is_none()
            || matches!(question.kind(), QuestionKind::Noul | QuestionKind::Tags),
        "--threshold is for yes or no and for tags; --json prints every option's weight"
    );
    let (state, images) = args.state(&question)?;
    let kinds = (usize::from(images.is_empty()), images.len());
    let engine = Engine::load(args.images.apply(args.engine.config_for(kinds)))?;
    admit_images(&engine, kinds)?;
    let response =
        decide(&engine, Request::new(state).question(QUESTION_ID, question.clone()), &images)?;

    let (answer, line) = (&response.answers[QUESTION_ID], args.threshold.unwrap_or(YES));
    let (words, is_yes) = match answer {
        Answer::Noul { noul, .. } if *noul >= line => (vec!["yes".into()], true),
        Answer::Noul { .. } => (vec!["no".into()], false),
        Answer::Tags { probabilities, .. } => {
            let tags = chosen_tags(probabilities, line);
            (tags.clone(), !tags.is_empty())
        }
        _ => (vec![answer_names(&question).swap_remove(first_mode(&answer.weights()))], true),
    };
    let lines = if args.json { vec![serde_json::to_string(&response)?] } else { words };
    let text: String = lines.iter().flat_map(|line| [line, "\n"]).collect();
    match io::stdout().write_all(text.as_bytes()) {
        Err(cause) if cause.kind() != ErrorKind::BrokenPipe => {
            bail!("cannot write to standard output: {cause}")
        }
        _ => {}
    }
    if let Some([start, end]) = answer.span().filter(|_| is_yes && !args.json) {
        tracing::info!("Decided by characters {start} to {end}");
    }
    Ok(Outcome::from_yes(is_yes))
}

fn decide(engine: &Engine, request: Request, images: &[Image]) -> anyhow::Result<Response> {
    let extent = Extent { bytes: request.state.as_str().map(|text| text.len() as u64), rows: None };
    let (mut submitter, mut responses) = engine.channel(Batching::eager());
    let meter = Meter::start(extent, 0, 0)?;
    meter.follow(responses.canceller());
    submitter.submit_multimodal(&request, images);
    drop(request);
    Ok(responses.next().context("the request was cancelled")??)
}

impl Args {
    fn state(&self, question: &Question) -> anyhow::Result<(Value, Vec<Image>)> {
        let path = self.file.as_deref().or(self.input.as_deref()).unwrap_or(Path::new("-"));
        if path.is_dir() {
            let (question, folder) = (&self.question.text, path.display());
            bail!("{folder} is a folder; to ask about each file: jet filter {question:?} {folder}");
        }
        let options = self.reading.for_question(path, question, &self.engine)?;
        let limits = self.images.limits();
        match (&self.text, unless_dash(path)) {
            (Some(_), _) if self.reading.speaks_of_rows() => {
                bail!("--text is the state as it stands; the flags for rows need a FILE")
            }
            (Some(text), _) => {
                ensure!(!text.trim().is_empty(), "--text is empty, so there is nothing to judge");
                Ok((text.trim_end().replace("\r\n", "\n").into(), Vec::new()))
            }
            (None, file) if self.reading.speaks_of_rows() => self.only_row(file, options),
            (None, Some(file)) => {
                let name = file.display();
                let source = File::open(file).map_err(|cause| {
                    let hint = self.question.hint_for_missing_file("ask");
                    anyhow!("cannot read {name}: {cause}{hint}; to judge a text itself, put --text before it")
                })?;
                read_whole(source, &options, limits).with_context(|| format!("cannot read {name}"))
            }
            (None, None) => {
                if io::stdin().is_terminal() {
                    tracing::info!(
                        "Reading from the terminal until Ctrl-D; --text TEXT gives the text"
                    );
                }
                read_whole(io::stdin(), &options, limits).context("cannot read standard input")
            }
        }
    }

    fn only_row(
        &self,
        file: Option<&Path>,
        options: ReadOptions,
    ) -> anyhow::Result<(Value, Vec<Image>)> {
        let mut input = Input::open(file, options)?;
        let row = input.next().with_context(|| format!("{} has no row", input.name))??;
        ensure!(
            input.next().is_none(),
            "{} has several rows, and `jet ask` judges one; `jet filter` judges each",
            input.name
        );
        let envelope = row.content.map_err(|rejected| rejected.error)?;
        let loader = ImageLoader::with_folder(input.folder(), self.images.limits());
        Ok((envelope.request.state, loader.load(&envelope.images)?))
    }
}
