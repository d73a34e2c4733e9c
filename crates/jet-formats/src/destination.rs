//! Where answers go: claiming the output before a model loads, and starting or continuing it after.

use std::io;
use std::path::PathBuf;

use jet_core::wire::Rejected;
use jet_core::{Error, Response, Setting, phrase};
use serde_json::Value;

use crate::faults::{During, phrase_of, unusable};
use crate::input::{Input, unless_dash};
use crate::notices::Notice;
use crate::output::{OutputFile, RowEncoder, WriteOptions};
use crate::resume::{ChecksumLog, Earlier, Finished, Sidecar};

/// An output with its sidecar.
pub struct Destination {
    file: OutputFile,
    encoder: RowEncoder,
    /// Present when input and output are both regular files, which any later run can resume.
    sidecar: Option<Sidecar>,
    checksums: Option<ChecksumLog>,
    earlier: Option<Earlier>,
    must_be_resumable: bool,
}

impl Destination {
    /// Takes the rows that an earlier run answered from the input. It changes nothing on disk that
    /// dropping it does not undo.
    pub fn claim(
        options: &WriteOptions,
        input: &mut Input,
        in_use: &[PathBuf],
    ) -> io::Result<Self> {
        let encoder = choose_encoder(options, input)?;
        let file = OutputFile::claim(Setting::Output, &options.path, in_use)?;
        let digest = file.regular_file().map_or(Ok(None), |_| input.digest());
        let digest = digest.during(|| input.cannot_read())?;
        let sidecar = digest.map(|digest| Sidecar::of_files(digest, &input.options, &encoder));
        let earlier = match &sidecar {
            _ if !options.resume => None,
            Some(now) => {
                Earlier::find(&file, now, &encoder, input).during(|| cannot_resume(&file))?
            }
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
        earlier.iter().for_each(|it| announce(it.finished, input.options.notify));
        Ok(Self {
            file,
            encoder,
            sidecar,
            checksums: None,
            earlier,
            must_be_resumable: options.resume,
        })
    }

    /// What no other output may overwrite.
    pub fn files_written(&self) -> Vec<PathBuf> {
        let output = unless_dash(self.file.path());
        output.into_iter().flat_map(|path| [path.into(), Sidecar::path(path)]).collect()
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

    /// [`start`](Self::start), for rows that no engine gives, and so none could continue.
    pub fn start_without_engine(&mut self, input: &mut Input) -> io::Result<()> {
        self.sidecar = None;
        self.start(input, || Ok(Value::Null))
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
        let log = match &self.earlier {
            None if self.file.regular_file().is_some() => {
                self.replace_sidecar(input.options.notify)?
            }
            Some(earlier) if !self.encoder.is_table() => {
                Some(earlier.sidecar.write(self.file.path())?)
            }
            _ => None,
        };
        self.checksums = log.filter(|_| !self.encoder.is_table());
        if kept_bytes == 0 {
            self.file.append(&self.encoder.header())?;
        }
        Ok(())
    }

    fn holds_old_rows(&self) -> bool {
        self.file.regular_file().is_some_and(|file| file.metadata().is_ok_and(|it| it.len() > 0))
    }

    fn replace_sidecar(&mut self, notify: fn(Notice)) -> io::Result<Option<ChecksumLog>> {
        Sidecar::remove(self.file.path());
        match self.sidecar.as_ref().map(|sidecar| sidecar.write(self.file.path())) {
            Some(Err(cause)) if self.must_be_resumable => Err(cause),
            Some(Err(cause)) => {
                notify(Notice::Warning(phrase!("this run cannot be resumed: ", phrase_of(cause))));
                self.sidecar = None;
                Ok(None)
            }
            written => written.transpose(),
        }
    }

    pub fn write(
        &mut self,
        cells: &[String],
        outcome: &Result<Response, Rejected>,
    ) -> io::Result<()> {
        let row = self.encoder.row(cells, outcome);
        self.file.append(&row)?;
        // The answers matter more, and rows past the last checksum can still be resumed.
        self.checksums.take_if(|log| log.add(&row).is_err());
        Ok(())
    }
}

fn choose_encoder(options: &WriteOptions, input: &Input) -> io::Result<RowEncoder> {
    let begun = options.resume.then(|| Sidecar::format_of(&options.path)).flatten();
    let format = options.choose_format(&input.options, begun).map_err(unusable)?;
    let Some(questions) = &input.options.questions else { return Ok(RowEncoder::json_lines()) };
    let encoder = RowEncoder::new(format, &input.header(), questions, options.extra);
    if encoder.is_table() && input.has_mark() && !options.has_mark && begun.is_none() {
        (input.options.notify)(Notice::Note(phrase!(
            "The input starts with a byte-order mark; ",
            Setting::OutputBom,
            " gives the output one, which Excel needs to read UTF-8",
        )));
    }
    Ok(encoder.with_mark(options.has_mark))
}

fn announce(Finished { rows, unchecked, .. }: Finished, notify: fn(Notice)) {
    if rows > 0 {
        notify(Notice::Note(phrase!("Continuing after {rows} finished rows")));
    }
    // A kill can come between the last row and its checksum.
    if unchecked > 1 {
        notify(Notice::Warning(phrase!(
            "{unchecked} of them have neither ids nor checksums, and are taken to answer the \
             first rows in order; start again if any were deleted, or if the earlier run chose \
             another header"
        )));
    }
}

fn cannot_resume(file: &OutputFile) -> String {
    format!("cannot resume {}", file.path().display())
}
