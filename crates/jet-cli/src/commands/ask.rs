//! `jet ask`. Scripts act on its exit status, so no failure may end it with 0 or 1.

use std::io::{self, ErrorKind, IsTerminal, Write};
use std::path::PathBuf;

use anyhow::{bail, ensure};
use jet_formats::is_dash;
use jet_workflows::Verdict;

use crate::flags::{EngineFlags, ImageFlags, QuestionFlags, ReadingFlags, ServerFlag, probability};
use crate::outcome::Outcome;
use crate::progress::with_row_bar;

#[derive(clap::Args)]
pub struct Args {
    #[command(flatten)]
    question: QuestionFlags,

    /// A text, a document or an image, all of which is the state [default: standard input]
    file: Option<PathBuf>,

    /// The state itself
    #[arg(long, allow_hyphen_values = true, conflicts_with_all = ["file", "input"])]
    text: Option<String>,

    /// The least probability that counts as a yes, or chooses a tag [default: 0.5]
    #[arg(long, value_name = "P", value_parser = probability)]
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
    server: ServerFlag,

    #[command(flatten)]
    engine: EngineFlags,

    #[command(flatten)]
    images: ImageFlags,
}

pub fn run(args: Args) -> anyhow::Result<Outcome> {
    let question = args.question.question("ask")?;
    let job = args.server.apply(args.reading.job(args.images.apply(args.engine.config())))?;
    let Verdict { words, is_yes, response, .. } = if let Some(text) = &args.text {
        ensure!(
            !job.describes_rows(),
            "--text is the state as it stands; the flags for rows need a FILE"
        );
        ensure!(!text.trim().is_empty(), "--text is empty, so there is nothing to judge");
        with_row_bar(&job.monitor, true, || job.ask(&question, text, args.threshold))?
    } else {
        let path = args.file.or(args.input).unwrap_or("-".into());
        let (asked, name) = (&args.question.text, path.display());
        ensure!(
            !path.is_dir(),
            "{name} is a folder; to ask about each file: jet filter {asked:?} {name}"
        );
        let remedy = "; to judge a text itself, put --text before it";
        args.question.check_exists(&path, "ask", remedy)?;
        if is_dash(&path) && io::stdin().is_terminal() {
            tracing::info!("Reading from the terminal until Ctrl-D; --text TEXT gives the text");
        }
        with_row_bar(&job.monitor, true, || job.ask_about_file(&question, path, args.threshold))?
    };

    let lines = if args.json { vec![serde_json::to_string(&response)?] } else { words };
    let text: String = lines.iter().flat_map(|line| [line, "\n"]).collect();
    // A closed pipe must not change the status, which is the answer.
    let failure = io::stdout().write_all(text.as_bytes()).err();
    if let Some(cause) = failure.filter(|it| it.kind() != ErrorKind::BrokenPipe) {
        bail!("cannot write to standard output: {cause}");
    }
    if let Some([start, end]) = response.answers[0].span().filter(|_| is_yes && !args.json) {
        tracing::info!("Decided by characters {start} to {end}");
    }
    Ok(Outcome::success_if(is_yes))
}
