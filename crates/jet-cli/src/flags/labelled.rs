//! The flags of the commands that read labelled rows and have a model answer them.

use std::path::{Path, PathBuf};

use jet_core::Error;
use jet_core::profile::StateColumns;
use jet_core::wire::Mode;
use jet_engine::EngineConfig;
use jet_eval::Example;
use jet_formats::{ImageLoader, Input, Row};

use super::engine::EngineFlags;
use super::images::ImageFlags;
use super::input::InputFlags;

#[derive(clap::Args)]
pub struct LabelledFlags {
    #[command(flatten)]
    input: InputFlags,

    /// The input is a table that `jet judge` wrote and you corrected; its answers are the labels
    #[arg(long, requires = "questions", help_heading = "Input")]
    pub corrected: bool,

    /// Read the rows' images, as `jet judge-multimodal` does
    #[arg(long, help_heading = "Input")]
    multimodal: bool,

    #[command(flatten)]
    engine: EngineFlags,

    #[command(flatten)]
    images: ImageFlags,
}

impl LabelledFlags {
    /// What no output may overwrite.
    pub fn files_read(&self) -> Vec<PathBuf> {
        [self.input.files_read(), self.engine.files_read()].concat()
    }

    pub fn limit(&self) -> Option<u64> {
        self.input.reading.limit
    }

    pub fn open(&self) -> anyhow::Result<Input> {
        self.open_like_input(&self.input.input, None)
    }

    /// Another file with the input's questions and columns, of which the model is to see those `shown`.
    pub fn open_like_input(
        &self,
        path: &Path,
        shown: Option<StateColumns>,
    ) -> anyhow::Result<Input> {
        let input = self.input.open_with(path, |options| {
            (options.mode, options.profile_columns) = (self.mode(), shown);
            options.columns.corrected = self.corrected;
            self.engine.prepare_reading(options)
        })?;
        if input.has_unused_answers() && !self.input.reading.names_label_columns() {
            let name = &input.name;
            tracing::info!("To use the corrected answers in {name} as labels, add --corrected");
        }
        if let files @ 1.. = input.unlabelled_files() {
            tracing::info!("{files} files of {} are in no folder that names an answer", input.name);
        }
        Ok(input)
    }

    pub fn loader(&self, input: &Input) -> ImageLoader {
        ImageLoader::with_folder(input.folder(), self.images.limits())
    }

    /// For an input of so many text files and images.
    pub fn config(&self, files: (usize, usize)) -> EngineConfig {
        let config = if self.multimodal {
            self.engine.vision_config()
        } else {
            self.engine.config_for(files)
        };
        self.images.apply(config)
    }

    fn mode(&self) -> Mode {
        if self.multimodal { Mode::Multimodal } else { Mode::Text }
    }
}

/// Where labels can come from, for an input that has none.
pub fn how_to_label(input: &Input) -> &'static str {
    match input.skipped_files() {
        Some(_) => {
            "put its files in folders that are named after their answers, such as yes and no"
        }
        None => "give each request `expected`, or name a table's labels with --label-column",
    }
}

/// The row with its labels checked, if it is to have them.
pub fn read_example(row: &Row, has_labels: bool) -> Result<Example, Error> {
    let envelope = row.content.as_ref().map_err(|rejected| rejected.error.clone())?;
    let expected = envelope.expected.as_ref().filter(|_| has_labels);
    let example = Example::new(row.line, envelope.request.clone(), expected);
    let mut example = example.map_err(|error| error.at(row.place()))?;
    (example.sheet_row, example.id) = (row.sheet_row, row.id.clone());
    Ok(example)
}
