//! Where answers go: claiming the output before a model loads, and starting or continuing it after.

use std::io;
use std::path::PathBuf;

use jet_core::wire::Rejected;
use jet_core::{Error, Response, Setting, phrase};
use serde_json::Value;

use crate::faults::{During, phrase_of, unusable};
use crate::input::{Input, unless_dash};
use crate::options::Notice;
use crate::output::{OutputFile, OutputFormat, RowEncoder};
use crate::resume::{Earlier, Finished, Sidecar};

/// What the user says about the output.
pub struct WriteOptions {
    /// A file, or `-`.
    pub path: PathBuf,
    pub format: OutputFormat,
    pub resume: bool,
}

/// An output with its sidecar.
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
    pub fn claim(options: &WriteOptions, input: &Input, in_use: &[PathBuf]) -> io::Result<Self> {
        let encoder = match (options.format, &input.options.questions) {
            (OutputFormat::Csv, Some(questions)) => RowEncoder::csv(input.rows.header(), questions),
            (OutputFormat::Csv, None) => {
                return Err(unusable(phrase!(
                    "CSV output needs the same questions for every row; give them with ",
                    Setting::Questions.set_to("FILE"),
                    ", or use ",
                    Setting::OutputFormat.set_to(OutputFormat::Jsonl),
                )));
            }
            _ => RowEncoder::json_lines(),
        };
        let file = OutputFile::claim(Setting::Output, &options.path, in_use)?;
        let sidecar = (input.file.as_deref().filter(|_| file.regular_file().is_some()))
            .map(|path| Sidecar::of_files(path, &input.options, &encoder))
            .transpose()
            .during(|| input.cannot_read())?;
        let earlier = match &sidecar {
            _ if !options.resume => None,
            Some(now) => Earlier::find(&file, now, &encoder).during(|| cannot_resume(&file))?,
            None => {
                let [input, output] = [Setting::Input, Setting::Output].map(|it| it.set_to("FILE"));
                return Err(unusable(phrase!(
                    Setting::Resume,
                    " needs ",
                    input,
                    " and ",
                    output,
                    ", both regular files"
                )));
            }
        };
        Ok(Self { file, encoder, sidecar, earlier, must_be_resumable: options.resume })
    }

    /// What no other output may overwrite.
    pub fn files_written(&self) -> Vec<PathBuf> {
        let output = unless_dash(self.file.path());
        output.into_iter().flat_map(|path| [path.into(), Sidecar::path(path)]).collect()
    }

    /// Takes the rows that an earlier run answered from the input.
    pub fn skip_finished(&self, input: &mut Input) -> io::Result<()> {
        let rows = self.finished().rows;
        for skipped in 0..rows {
            input.next().transpose()?.ok_or_else(|| {
                unusable(format!(
                    "cannot resume: the output has {rows} rows, but the input has only {skipped}"
                ))
            })?;
        }
        if rows > 0 {
            (input.options.notify)(Notice::Note(phrase!("Continuing after {rows} finished rows")));
        }
        Ok(())
    }

    /// The rows that an earlier run wrote, and this one skips.
    pub fn finished(&self) -> Finished {
        self.earlier.as_ref().map(|earlier| earlier.finished).unwrap_or_default()
    }

    /// The fingerprint of the engine that began the output.
    pub fn earlier_engine(&self) -> Option<Value> {
        self.earlier.as_ref().map(Earlier::fingerprint)
    }

    pub fn is_resumable(&self) -> bool {
        self.sidecar.is_some()
    }

    /// The last checks, and then the first change to the output. The engine's `fingerprint` is asked
    /// for only if there is a sidecar to hold it.
    pub fn start(
        &mut self,
        input: &mut Input,
        fingerprint: impl FnOnce() -> Result<Value, Error>,
    ) -> io::Result<()> {
        if self.holds_old_rows() {
            input.check_start()?;
        }
        if let Some(sidecar) = self.sidecar.take() {
            self.sidecar = Some(sidecar.with_engine(fingerprint().map_err(unusable)?));
        }
        if let (Some(earlier), Some(now)) = (&self.earlier, &self.sidecar) {
            earlier.check_engine(now).during(|| cannot_resume(&self.file))?;
        }
        // Old rows go before the sidecar changes, so that it never describes another run's rows.
        let kept_bytes = self.finished().bytes;
        self.file.keep(kept_bytes)?;
        if self.earlier.is_none() && self.file.regular_file().is_some() {
            self.replace_sidecar(input.options.notify)?;
        }
        if kept_bytes == 0 {
            self.file.append(&self.encoder.header())?;
        }
        Ok(())
    }

    fn holds_old_rows(&self) -> bool {
        self.file.regular_file().is_some_and(|file| file.metadata().is_ok_and(|it| it.len() > 0))
    }

    fn replace_sidecar(&mut self, notify: fn(Notice)) -> io::Result<()> {
        Sidecar::remove(self.file.path());
        match self.sidecar.as_ref().map(|sidecar| sidecar.write(self.file.path())) {
            Some(Err(cause)) if self.must_be_resumable => return Err(cause),
            Some(Err(cause)) => {
                notify(Notice::Warning(phrase!("this run cannot be resumed: ", phrase_of(cause))));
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
    ) -> io::Result<()> {
        self.file.append(&self.encoder.row(cells, outcome))
    }
}

fn cannot_resume(file: &OutputFile) -> String {
    format!("cannot resume {}", file.path().display())
}
