//! `jet validate`.

use std::path::PathBuf;

use jet_core::Setting;
use jet_core::wire::{Envelope, Mode, Rejected};
use jet_eval::Example;
use jet_formats::{FileKind, ImageLoader, Row, RowEncoder};
use serde_json::{Map, Value};

use crate::flags::{ImageFlags, InputFlags, OverwriteFlag};
use crate::messages::as_flag;
use crate::outcome::Outcome;

#[derive(clap::Args)]
pub struct Args {
    /// The same as --input
    #[arg(conflicts_with = "input")]
    file: Option<PathBuf>,

    /// Check the input as judge-multimodal reads it, with its images' files and sizes in bytes
    #[arg(long)]
    multimodal: bool,

    /// Also print each good row's id, state and labels as they were read
    #[arg(long)]
    show_rows: bool,

    /// Where the error lines go, or - for standard output
    #[arg(long, short, value_name = "FILE", default_value = "-")]
    output: PathBuf,

    #[command(flatten)]
    input: InputFlags,

    #[command(flatten)]
    images: ImageFlags,

    #[command(flatten)]
    overwrite: OverwriteFlag,
}

pub fn run(mut args: Args) -> anyhow::Result<Outcome> {
    args.input.input = args.file.unwrap_or(args.input.input);
    let mut input = args.input.open_with(&args.input.input, |options| {
        options.mode = if args.multimodal { Mode::Multimodal } else { Mode::Text };
        Ok(())
    })?;
    let loader = ImageLoader::with_folder(input.folder(), args.images.limits());
    let mut outputs = args.overwrite.outputs(args.input.files_read(), None);
    let mut output = outputs.stream(Setting::Output, &args.output, FileKind::Errors)?;
    output.refuse_emptying(&mut input)?;
    output.keep(0)?;

    let (mut rows, mut failed) = (0_u64, 0);
    for row in &mut input {
        rows += 1;
        match check(row?, &loader) {
            Ok(envelope) if args.show_rows => output.append(show(envelope).as_bytes())?,
            Ok(_) => {}
            Err(mut rejected) => {
                rejected.error = rejected.error.spelled(as_flag);
                failed += 1;
                output.append(&RowEncoder::json_lines().row(&[], &Err(rejected)))?;
            }
        }
    }
    tracing::info!("{}: {} valid, {failed} invalid", input.name, rows - failed);
    Ok(Outcome::from_failures(failed))
}

fn check(row: Row, loader: &ImageLoader) -> Result<Envelope, Rejected> {
    let place = row.place();
    let envelope = row.content?;
    let check_labels = |labels| Example::new(row.line, envelope.request.clone(), Some(labels));
    let labels = envelope.expected.as_ref().map(check_labels).transpose();
    match labels.and_then(|_| loader.load(&envelope.images)) {
        Ok(_) => Ok(envelope),
        Err(error) => {
            Err(Rejected { request_id: envelope.request.request_id, error: error.at(place) })
        }
    }
}

fn show(Envelope { request, expected, .. }: Envelope) -> String {
    let fields = [
        ("request_id", request.request_id),
        ("state", Some(request.state)),
        ("expected", expected),
    ];
    let present = fields.into_iter().filter_map(|(name, value)| Some((name.to_owned(), value?)));
    format!("{}\n", Value::Object(Map::from_iter(present)))
}
