//! Where answers go: claiming the output before a model loads, and starting or continuing it after.

use std::fs::{self, File};
use std::io::{self, Seek};
use std::path::{Path, PathBuf};

use jet_core::hash::sha256_hex_of_reader;
use jet_core::wire::Rejected;
use jet_core::{Fingerprint, Response, Setting, phrase};

use crate::faults::{During, phrase_of, refuse};
use crate::images::ImageLoader;
use crate::input::Input;
use crate::names::SAMPLE_EXTENSION;
use crate::notices::{Notices, Notify, Topic};
use crate::output::{
    FileKind, Journal, OutputFile, Outputs, RowEncoder, WriteOptions, holds_something,
};
use crate::resume::{
    Completion, FileSettings, Finished, Record, Sidecar, Subject, cannot_continue, match_finished,
    refuse_differences,
};

/// An output with its sidecar.
pub struct Destination {
    /// The rows that an earlier run wrote, and this one skips.
    pub earlier: Finished,
    /// How many rows this run has written, and how many of those are failures.
    pub rows: u64,
    pub failed: u64,
    path: PathBuf,
    /// What takes the rows as they come: the output, or its journal.
    file: OutputFile,
    journal: Option<Journal>,
    encoder: RowEncoder,
    /// Present when the output is a regular file. It is the earlier run's if that is continued.
    sidecar: Option<Sidecar>,
    /// The sidecar's file, while it takes the rows' records.
    records: Option<File>,
    is_continued: bool,
    must_be_resumable: bool,
    notices: Notices,
}

impl WriteOptions {
    /// Whether this run continues one that showed the model such columns as `label`. An output's rows
    /// must all be judged alike.
    pub fn continues_showing_labels(&self) -> bool {
        self.begun().is_some_and(|begun| begun.is_ok_and(|it| !it.files.hides_labels))
    }

    /// The sidecar of the rows that this run continues, if there are any.
    fn begun(&self) -> Option<io::Result<Sidecar>> {
        self.has_begun().then(|| Sidecar::read(&self.path))
    }

    pub fn has_begun(&self) -> bool {
        self.resume && (holds_something(&self.path) || holds_something(&Journal::path(&self.path)))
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
        let (path, mut journal) = (options.path.clone(), None);
        let mut file = outputs.claim_stream(Setting::Output, &path, kind)?;
        let begun = options.begun();
        let settings = begun.iter().flatten().next().map(|sidecar| &sidecar.files);
        let encoder = choose_encoder(options, settings, input, &file)?;
        let mut sidecar = None;
        if file.regular_file().is_some() {
            outputs.reserve(Sidecar::path(&path), FileKind::Sidecar)?;
            let digest = input.digest().during(|| input.cannot_read())?;
            let files = &mut sidecar.insert(Sidecar::of_files(digest, input, &encoder)).files;
            (files.agreement, files.seed) = options.agreement.unzip();
            files.limit = options.agreement.and(input.options.limit);
        }
        if !options.resume {
            file.refuse_emptying(input)?;
        } else if sidecar.as_ref().is_none_or(|it| it.files.input.is_none()) {
            let [input, output] = [Setting::Input, Setting::Output].map(|it| it.set_to("FILE"));
            refuse!(Setting::Resume, " needs ", input, " and ", output, ", both regular files");
        }
        if encoder.format.is_typed() {
            let claimed = Journal::claim(file, kind, input.schema(), outputs)?;
            (journal, file) = (Some(claimed.0), claimed.1);
        }
        let (mut earlier, is_continued) = (Finished::default(), begun.is_some());
        if let (Some(begun), Some(now), Some(written)) = (begun, &mut sidecar, file.regular_file())
        {
            let continued = begun.and_then(|mut begun| {
                refuse_differences(&begun.files, &now.files)?;
                if !begun.had_projector() {
                    input.leave_out_images();
                }
                let written = match &mut journal {
                    Some(journal) => journal.finished_rows(begun.pending.as_ref(), &encoder)?,
                    None => written,
                };
                let rows = std::iter::from_fn(|| input.read_row());
                earlier = match_finished(written, &encoder, rows, loader, &mut begun.rows)
                    .map_err(|cause| cannot_continue(phrase_of(cause)))?;
                // A workbook can change in ways that its cells do not show.
                let hash = begun.finished.take().and_then(|it| it.sha256);
                let is_changed = |it: &Journal| it.is_restored() && it.pending.replaces != hash;
                earlier.edited += u64::from(journal.as_ref().is_some_and(is_changed));
                Ok(begun)
            });
            *now = continued.during(|| cannot_resume(&path))?;
        }
        announce(earlier, &input.options.notify);
        Ok(Self {
            earlier,
            rows: 0,
            failed: 0,
            path,
            file,
            journal,
            encoder,
            sidecar,
            records: None,
            is_continued,
            must_be_resumable: options.resume,
            notices: Notices::new(&input.options.notify),
        })
    }

    /// The fingerprint of the engine that began the output, if one has.
    pub fn engine(&self) -> Option<Fingerprint> {
        self.sidecar.as_ref()?.engine.clone()
    }

    pub fn is_resumable(&self) -> bool {
        self.sidecar.as_ref().is_some_and(Sidecar::is_resumable)
    }

    /// An output with no sidecar has no use for the engine's fingerprint or a row's subject.
    pub fn has_sidecar(&self) -> bool {
        self.sidecar.is_some()
    }

    /// Where a run that can be resumed keeps the rows that it has judged ahead of their turn.
    pub fn sample_path(&self) -> Option<PathBuf> {
        self.has_sidecar().then(|| Sidecar::path(&self.path).with_extension(SAMPLE_EXTENSION))
    }

    /// The last check, and then the first change to the output.
    pub fn start(&mut self, engine: Option<Fingerprint>) -> io::Result<()> {
        match &mut self.sidecar {
            Some(begun) if self.is_continued => {
                refuse_differences(&begun.engine, &engine).during(|| cannot_resume(&self.path))?;
            }
            Some(new) => new.engine = engine,
            None => {}
        }
        // Old rows go before the sidecar changes, so that it never describes another run's rows.
        match &self.journal {
            Some(journal) => journal.start(&mut self.file, self.earlier.bytes)?,
            None => self.file.start_after(self.earlier.bytes)?,
        }
        if let Some(sidecar) = &mut self.sidecar {
            sidecar.pending = self.journal.as_ref().map(|journal| journal.pending.clone());
            if !self.is_continued {
                // If the new one cannot be written, the old one must not vouch for the new rows.
                let _ = fs::remove_file(Sidecar::path(&self.path));
            }
            match sidecar.write(&self.path) {
                Err(cause) if !self.must_be_resumable => {
                    let warning = phrase!("this run cannot be resumed: ", phrase_of(cause));
                    self.notices.notify.warn(warning);
                    self.sidecar = None;
                }
                written => self.records = Some(written?),
            }
        }
        if self.earlier.bytes == 0 {
            self.file.append(&self.encoder.header())?;
        }
        Ok(())
    }

    pub fn write(
        &mut self,
        cells: &[String],
        subject: Subject,
        outcome: &Result<Response, Rejected>,
    ) -> io::Result<()> {
        if cells.iter().any(|cell| self.encoder.cut(cell).is_some()) {
            let warning = "a workbook's cell holds 32,767 characters, so longer ones are judged whole, but \
                           written with [cut] at their end";
            self.notices.warn_once(Topic::CutCell, || warning.into());
        }
        let row = self.encoder.row(cells, outcome);
        self.file.append(&row)?;
        self.rows += 1;
        self.failed += u64::from(outcome.is_err());
        // The answers matter more, and rows past the last record can still be resumed.
        let record = || Record::new(&row, &self.encoder, subject);
        self.records.take_if(|file| Sidecar::add_record(file, record()).is_err());
        Ok(())
    }

    /// Ends a run that has not reached the end of its input. If nothing can continue its journal, the
    /// output is made of the rows so far.
    pub fn stop_early(&mut self) -> io::Result<()> {
        let journal = self.journal.take().filter(|_| self.rows > 0 && !self.is_resumable());
        journal.map_or(Ok(()), |mut journal| journal.write_early(&self.encoder))
    }

    /// Writes an output that has a journal. Then it notes in the sidecar that the input has ended, so that
    /// a later run may replace the output.
    pub fn finish(&mut self) -> io::Result<()> {
        if let Some(journal) = &mut self.journal {
            journal.write_output(&self.encoder, self.rows > 0)?;
        }
        let Some(mut file) = self.file.regular_file() else { return Ok(()) };
        let (Finished { rows, edited, .. }, path) = (self.earlier, &self.path);
        let mut note = || {
            file.rewind()?;
            let hash = || match self.journal {
                Some(_) => sha256_hex_of_reader(File::open(path)?),
                None => sha256_hex_of_reader(file),
            };
            let sha256 = (edited == 0).then(hash).transpose()?;
            let mut sidecar = Sidecar::read(path)?;
            (sidecar.finished, sidecar.pending) =
                (Some(Completion { rows: rows + self.rows, sha256 }), None);
            sidecar.write(path)
        };
        let is_noted =
            self.records.take().is_some() || (self.journal.is_some() && self.sidecar.is_some());
        if is_noted && let Err(cause) = note() {
            let warning = phrase!("cannot note that this run has finished: ", phrase_of(cause));
            self.notices.notify.warn(warning);
        } else {
            self.journal.iter().for_each(Journal::remove);
        }
        Ok(())
    }
}

fn choose_encoder(
    options: &WriteOptions,
    begun: Option<&FileSettings>,
    input: &Input,
    file: &OutputFile,
) -> io::Result<RowEncoder> {
    let format = options.choose_format(&input.options, begun.map(|it| it.output_format))?;
    let Some(questions) = &input.options.questions else { return Ok(RowEncoder::json_lines()) };
    let encoder = RowEncoder::new(format, &input.header(), questions, options.extra);
    // A table that came with a byte-order mark is going back to Excel, which needs it to read UTF-8.
    let keeps_mark = match begun {
        Some(begun) => begun.output_bom,
        None => encoder.is_table() && input.has_mark() && file.regular_file().is_some(),
    };
    Ok(encoder.with_mark(options.has_mark || keeps_mark))
}

fn announce(Finished { rows, unchecked, .. }: Finished, notify: &Notify) {
    if rows > 0 {
        notify.note(phrase!("Continuing after {rows} finished rows"));
    }
    // A kill can come between the last row and its checksum.
    if unchecked > 1 {
        notify.warn(phrase!(
            "{unchecked} of them have neither ids nor checksums, and are taken to answer the \
             first rows in order; start again if any were deleted, or if the earlier run chose \
             another header"
        ));
    }
}

fn cannot_resume(output: &Path) -> String {
    format!("cannot resume {}", output.display())
}
