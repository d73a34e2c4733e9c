//! Where answers go: claiming the output before a model loads, and starting or continuing it after.

use std::path::{Path, PathBuf};

use anyhow::{Context, bail, ensure};
use jet_core::wire::Rejected;
use jet_engine::{Engine, EngineConfig, Response, internal};
use jet_formats::{Finished, OutputFormat, RowEncoder};

use super::resume::{Earlier, Sidecar};
use crate::flags::one_of;
use crate::input::Input;
use crate::output_file::OutputFile;

#[derive(clap::Args)]
#[command(next_help_heading = "Output")]
pub struct OutputFlags {
    /// The file to write, or - for standard output
    #[arg(long, short, value_name = "FILE", default_value = "-")]
    pub output: PathBuf,

    /// How answers are written; csv needs --questions [default: csv for a .csv file, or else jsonl]
    #[arg(long, value_name = "FORMAT", value_parser = one_of::<OutputFormat>(OutputFormat::NAMES))]
    output_format: Option<OutputFormat>,

    /// Continue the output file that an interrupted run left, with the same input and settings
    #[arg(long)]
    resume: bool,

    /// Write counts and times to this file as JSON when the run ends
    #[arg(long, value_name = "FILE")]
    pub stats: Option<PathBuf>,
}

impl OutputFlags {
    pub fn format(&self) -> OutputFormat {
        self.output_format.unwrap_or_else(|| OutputFormat::of_path(&self.output))
    }
}

pub struct Destination {
    file: OutputFile,
    encoder: RowEncoder,
    /// Present when input and output are both regular files, which any later run can resume.
    sidecar: Option<Sidecar>,
    earlier: Option<Earlier>,
    must_be_resumable: bool,
}

impl Destination {
    /// Changes nothing on disk that dropping it does not undo.
    pub fn claim(
        flags: &OutputFlags,
        input: &Input,
        input_path: Option<&Path>,
        in_use: &[PathBuf],
    ) -> anyhow::Result<Self> {
        let encoder = match (flags.format(), &input.options.questions) {
            (OutputFormat::Csv, Some(questions)) => RowEncoder::csv(input.rows.header(), questions),
            (OutputFormat::Csv, None) => bail!(
                "CSV output needs the same questions for every row; \
                 give them with --questions FILE, or use --output-format jsonl"
            ),
            _ => RowEncoder::json_lines(),
        };
        let file = OutputFile::claim("--output", &flags.output, in_use)?;
        let sidecar = input_path
            .filter(|_| input.length.is_some() && file.regular_file().is_some())
            .map(|path| Sidecar::of_files(path, &input.options, &encoder))
            .transpose()
            .with_context(|| format!("cannot read {}", input.name))?;
        let earlier = match &sidecar {
            Some(now) if flags.resume => {
                Earlier::find(&file, now, &encoder).with_context(|| cannot_resume(&file))?
            }
            _ => None,
        };
        ensure!(
            sidecar.is_some() || !flags.resume,
            "--resume needs --input FILE and --output FILE, both regular files"
        );
        Ok(Self { file, encoder, sidecar, earlier, must_be_resumable: flags.resume })
    }

    /// The rows that an earlier run wrote, and this one skips.
    pub fn finished(&self) -> Finished {
        self.earlier.as_ref().map(|earlier| earlier.finished).unwrap_or_default()
    }

    /// The configuration, with what it leaves to the defaults as it was in the earlier run.
    pub fn continuing(&self, config: EngineConfig) -> EngineConfig {
        internal::continuing(config, self.earlier.as_ref().map(Earlier::fingerprint))
    }

    /// Whether starting would overwrite anything.
    pub fn holds_old_rows(&self) -> bool {
        self.file.regular_file().is_some_and(|file| file.metadata().is_ok_and(|it| it.len() > 0))
    }

    pub fn is_resumable(&self) -> bool {
        self.sidecar.is_some()
    }

    /// The last check, and then the first change to the output.
    pub fn start(&mut self, engine: &Engine) -> anyhow::Result<()> {
        if let Some(sidecar) = self.sidecar.take() {
            self.sidecar = Some(sidecar.with_engine(internal::fingerprint(engine)?));
        }
        if let (Some(earlier), Some(now)) = (&self.earlier, &self.sidecar) {
            earlier.check_engine(now).with_context(|| cannot_resume(&self.file))?;
        }
        // Old rows go before the sidecar changes, so that it never describes another run's rows.
        let kept_bytes = self.finished().bytes;
        self.file.keep(kept_bytes)?;
        if self.earlier.is_none() && self.file.regular_file().is_some() {
            self.replace_sidecar()?;
        }
        if kept_bytes == 0 {
            self.file.append(&self.encoder.header())?;
        }
        Ok(())
    }

    fn replace_sidecar(&mut self) -> anyhow::Result<()> {
        Sidecar::remove(self.file.path());
        match self.sidecar.as_ref().map(|sidecar| sidecar.write(self.file.path())) {
            Some(Err(cause)) if self.must_be_resumable => return Err(cause),
            Some(Err(cause)) => {
                tracing::warn!("this run cannot be resumed: {cause:#}");
                self.sidecar = None;
            }
            _ => {}
        }
        Ok(())
    }

    pub fn write(
        &mut self,
        cells: &[String],
        outcome: &Result<Response, Rejected>,
    ) -> anyhow::Result<()> {
        self.file.append(&self.encoder.row(cells, outcome))
    }
}

fn cannot_resume(file: &OutputFile) -> String {
    format!("cannot resume {}", file.path().display())
}
