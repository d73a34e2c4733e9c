//! Where answers go: claiming the output before a model loads, and starting or continuing it after.

use std::io::{self, Seek};

use jet_core::hash::sha256_hex_of_reader;
use jet_core::wire::Rejected;
use jet_core::{Error, Fingerprint, Response, Setting, phrase};

use crate::faults::{During, phrase_of, unusable};
use crate::images::ImageLoader;
use crate::input::Input;
use crate::notices::Notice;
use crate::output::{FileKind, OutputFile, Outputs, RowEncoder, WriteOptions, holds_something};
use crate::resume::{
    Completion, Earlier, FileSettings, Finished, OpenSidecar, Record, Sidecar, Subject,
};

/// An output with its sidecar.
pub struct Destination {
    file: OutputFile,
    encoder: RowEncoder,
    /// Present when the output is a regular file.
    sidecar: Option<Sidecar>,
    records: Option<OpenSidecar>,
    earlier: Option<Earlier>,
    must_be_resumable: bool,
    rows_written: u64,
    notify: fn(Notice),
}

impl WriteOptions {
    /// Whether this run continues one that showed the model such columns as `label`. An output's rows
    /// must all be judged alike.
    pub fn continues_showing_labels(&self) -> bool {
        self.begun().is_some_and(|begun| begun.is_ok_and(|it| !it.files.hides_labels))
    }

    /// The sidecar of the rows that this run continues, if there are any.
    fn begun(&self) -> Option<io::Result<Sidecar>> {
        (self.resume && holds_something(&self.path)).then(|| Sidecar::read(&self.path))
    }
}

impl Destination {
    /// Takes the rows that an earlier run answered from the input. It changes nothing on disk that
    /// dropping it does not undo.
    pub fn claim(
        options: &WriteOptions,
        input: &mut Input,
        loader: &ImageLoader,
        outputs: &mut Outputs,
    ) -> io::Result<Self> {
        let kind = if options.resume { FileKind::ResumedAnswers } else { FileKind::Answers };
        let file = outputs.stream(Setting::Output, &options.path, kind)?;
        let begun = options.begun();
        let settings = begun.iter().flatten().next().map(|sidecar| &sidecar.files);
        let encoder = choose_encoder(options, settings, input, &file)?;
        let mut sidecar = None;
        if file.regular_file().is_some() {
            outputs.reserve(Sidecar::path(file.path()), FileKind::Sidecar)?;
            let digest = input.digest().during(|| input.cannot_read())?;
            sidecar = Some(Sidecar::of_files(digest, &input.options, &encoder));
        }
        let earlier = match &sidecar {
            _ if !options.resume => file.refuse_emptying(input).map(|()| None)?,
            Some(now) if now.files.input.is_some() => {
                let check = |(rows, begun): (_, io::Result<_>)| {
                    Earlier::check((rows, begun?), now, &encoder, input, loader)
                };
                let earlier = file.regular_file().zip(begun).map(check);
                earlier.transpose().during(|| cannot_resume(&file))?
            }
            _ => {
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
        let notify = input.options.notify;
        earlier.iter().for_each(|it| announce(it.finished, notify));
        let must_be_resumable = options.resume;
        Ok(Self {
            file,
            encoder,
            sidecar,
            records: None,
            earlier,
            must_be_resumable,
            rows_written: 0,
            notify,
        })
    }

    /// The rows that an earlier run wrote, and this one skips.
    pub fn finished(&self) -> Finished {
        self.earlier.as_ref().map(|earlier| earlier.finished).unwrap_or_default()
    }

    /// The fingerprint of the engine that began the output.
    pub fn earlier_engine(&self) -> Option<Fingerprint> {
        self.earlier.as_ref()?.sidecar.engine.clone()
    }

    pub fn is_resumable(&self) -> bool {
        self.sidecar.as_ref().is_some_and(Sidecar::is_resumable)
    }

    /// Whether [`write`](Self::write) has any use for a row's subject.
    pub fn records_subjects(&self) -> bool {
        self.sidecar.is_some()
    }

    /// The last checks, and then the first change to the output. The engine's `fingerprint` is asked
    /// for only if there is a sidecar to hold it.
    pub fn start(
        &mut self,
        fingerprint: impl FnOnce() -> Result<Option<Fingerprint>, Error>,
    ) -> io::Result<()> {
        if let Some(sidecar) = &mut self.sidecar {
            sidecar.engine = fingerprint().map_err(unusable)?;
        }
        if let (Some(earlier), Some(now)) = (&self.earlier, &self.sidecar) {
            earlier.check_engine(now).during(|| cannot_resume(&self.file))?;
        }
        // Old rows go before the sidecar changes, so that it never describes another run's rows.
        let kept_bytes = self.finished().bytes;
        self.file.keep(kept_bytes)?;
        self.records = match &self.earlier {
            Some(earlier) => Some(earlier.sidecar.write(self.file.path())?),
            None => self.replace_sidecar()?,
        };
        if kept_bytes == 0 {
            self.file.append(&self.encoder.header())?;
        }
        Ok(())
    }

    fn replace_sidecar(&mut self) -> io::Result<Option<OpenSidecar>> {
        let Some(sidecar) = &self.sidecar else { return Ok(None) };
        Sidecar::remove(self.file.path());
        match sidecar.write(self.file.path()) {
            Err(cause) if !self.must_be_resumable => {
                let warning = phrase!("this run cannot be resumed: ", phrase_of(cause));
                (self.notify)(Notice::Warning(warning));
                self.sidecar = None;
                Ok(None)
            }
            written => written.map(Some),
        }
    }

    pub fn write(
        &mut self,
        cells: &[String],
        subject: Subject,
        outcome: &Result<Response, Rejected>,
    ) -> io::Result<()> {
        let row = self.encoder.row(cells, outcome);
        self.file.append(&row)?;
        self.rows_written += 1;
        // The answers matter more, and rows past the last record can still be resumed.
        self.records.take_if(|log| log.add(Record::new(&row, &self.encoder, subject)).is_err());
        Ok(())
    }

    /// Notes in the sidecar that the input has ended, so that a later run may replace the output.
    pub fn finish(&mut self) {
        let (Some(_), Some(mut file)) = (self.records.take(), self.file.regular_file()) else {
            return;
        };
        let (Finished { rows, edited, .. }, path) = (self.finished(), self.file.path());
        let mut note = || {
            file.rewind()?;
            let sha256 = (edited == 0).then(|| sha256_hex_of_reader(file)).transpose()?;
            let mut sidecar = Sidecar::read(path)?;
            sidecar.finished = Some(Completion { rows: rows + self.rows_written, sha256 });
            sidecar.write(path)
        };
        if let Err(cause) = note() {
            let warning = phrase!("cannot note that this run has finished: ", phrase_of(cause));
            (self.notify)(Notice::Warning(warning));
        }
    }
}

fn choose_encoder(
    options: &WriteOptions,
    begun: Option<&FileSettings>,
    input: &Input,
    file: &OutputFile,
) -> io::Result<RowEncoder> {
    let format = options.choose_format(&input.options, begun.map(|it| it.output_format));
    let format = format.map_err(unusable)?;
    let Some(questions) = &input.options.questions else { return Ok(RowEncoder::json_lines()) };
    let encoder = RowEncoder::new(format, &input.header(), questions, options.extra);
    // A table that came with a byte-order mark is going back to Excel, which needs it to read UTF-8.
    let keeps_mark = match begun {
        Some(begun) => begun.output_bom,
        None => encoder.is_table() && input.has_mark() && file.regular_file().is_some(),
    };
    Ok(encoder.with_mark(options.has_mark || keeps_mark))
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
