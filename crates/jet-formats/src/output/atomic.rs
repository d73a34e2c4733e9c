//! A file that appears whole or not at all.

use std::io;
use std::path::PathBuf;

use super::draft::{draft, replace};
use super::file::OutputFile;
use super::kind::{FileKind, Replacing, holds_something};
use crate::faults::{During, phrase_of, refuse};

/// Until it is written, nothing on disk has changed.
pub struct AtomicFile {
    path: PathBuf,
    /// A device, a pipe or a standard stream, which is written as it is.
    stream: Option<OutputFile>,
    kind: FileKind,
    replacing: Replacing,
}

impl AtomicFile {
    pub(super) fn new(
        claimed: OutputFile,
        kind: FileKind,
        replacing: Replacing,
    ) -> io::Result<Self> {
        let path = claimed.path.clone();
        let stream = Some(claimed).filter(|file| file.regular_file().is_none());
        if stream.is_none() {
            // A trial draft, so that a folder which takes none fails now and not after the work.
            draft(&path, ".", "", "").during(|| "cannot write in its folder")?;
        }
        Ok(Self { path, stream, kind, replacing })
    }

    /// Whether writing it would lose what an earlier run wrote.
    pub fn holds_earlier_output(&self) -> bool {
        self.stream.is_none() && holds_something(&self.path)
    }

    pub fn write(&mut self, text: &str) -> io::Result<()> {
        if let Some(stream) = &mut self.stream {
            return stream.append(text.as_bytes());
        }
        let name = self.path.display();
        // A long run gives people time to put something else there.
        if let Err(cause) = self.replacing.check(&self.path, self.kind) {
            let saved = format!(". This run's is in {}", self.write_beside(text)?.display());
            refuse!("cannot write to {name}: ", phrase_of(cause), saved);
        }
        replace(&self.path, text).map(drop).during(|| format!("cannot write to {name}"))
    }

    /// Writes a new file in the same folder, and returns its path.
    pub fn write_beside(&self, text: &str) -> io::Result<PathBuf> {
        let name = self.path.file_name().unwrap_or_default().to_string_lossy();
        let (stem, extension) = name.split_at(name.rfind('.').unwrap_or(name.len()));
        let kept = draft(&self.path, &format!("{stem}-"), extension, text);
        let kept = kept.and_then(|draft| Ok(draft.keep()?.1));
        kept.during(|| format!("cannot write beside {}", self.path.display()))
    }
}
