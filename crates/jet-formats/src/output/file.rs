//! A file to write that stays as it was until the run has started.

use std::fs::{self, File, TryLockError};
use std::io::{self, ErrorKind, IsTerminal, Seek, SeekFrom, Write};
use std::path::{Path, PathBuf};

use same_file::Handle;

use super::draft::resolved;
use crate::faults::{During, refuse, unusable};
use crate::input::{Input, unless_dash};

/// Claimed before a model is loaded, so that a wrong path fails at once. If it is dropped before
/// [`start_after`](Self::start_after), an existing file is untouched and a new one is removed.
pub struct OutputFile {
    pub(crate) path: PathBuf,
    /// `None` for standard output.
    file: Option<File>,
    is_regular: bool,
    is_provisional: bool,
    /// The length of what has been written whole.
    length: u64,
}

impl OutputFile {
    /// A file that is only added to. With none, it is standard output.
    pub(super) fn of_stream(path: &Path, file: Option<File>) -> Self {
        Self { path: path.into(), file, is_regular: false, is_provisional: false, length: 0 }
    }

    pub(super) fn open(path: &Path) -> io::Result<Self> {
        let is_new = !path.exists();
        let is_regular = is_new || path.is_file();
        let file =
            File::options().read(is_regular).write(true).create(true).truncate(false).open(path);
        let mut output = Self::of_stream(path, Some(file?));
        output.is_regular = is_regular;
        output.lock()?;
        output.is_provisional = is_new;
        Ok(output)
    }

    /// A file system with no locks is no reason to refuse.
    fn lock(&self) -> io::Result<()> {
        if let Some(Err(TryLockError::WouldBlock)) = self.regular_file().map(File::try_lock) {
            refuse!("another run is writing to it; wait for that one, or write to another file");
        }
        Ok(())
    }

    /// Runs a `check` that reads the file by its path, which a lock forbids on Windows.
    pub(super) fn with_lock_released(
        &self,
        check: impl FnOnce() -> io::Result<()>,
    ) -> io::Result<()> {
        if cfg!(windows) {
            self.regular_file().map(File::unlock);
        }
        check().and(self.lock())
    }

    /// An empty input is more often a failed step of a pipeline than a wish to lose the output. On a
    /// stream this waits for the first row.
    pub fn refuse_emptying(&self, input: &mut Input) -> io::Result<()> {
        let holds_rows =
            self.regular_file().is_some_and(|it| it.metadata().is_ok_and(|it| it.len() > 0));
        if holds_rows && input.is_empty()? {
            let (name, output) = (&input.name, self.path.display());
            refuse!("{name} has no rows, so {output} is left as it is");
        }
        Ok(())
    }

    /// Whether it is standard output, and that goes to another program.
    pub fn is_pipe(&self) -> bool {
        let is_file =
            || Handle::stdout().and_then(|it| it.as_file().metadata()).is_ok_and(|it| it.is_file());
        self.file.is_none() && !io::stdout().is_terminal() && !is_file()
    }

    /// The file, if it is one that can be read back.
    pub fn regular_file(&self) -> Option<&File> {
        self.file.as_ref().filter(|_| self.is_regular)
    }

    /// For a caller that reads and writes it in its own way. The lock goes with it.
    pub fn into_file(mut self) -> io::Result<File> {
        self.is_provisional = false;
        self.file.take().ok_or_else(|| unusable("standard output is no file"))
    }

    /// Starts the writing. All but the first `length` bytes of what is there are lost.
    pub fn start_after(&mut self, length: u64) -> io::Result<()> {
        self.is_provisional = false;
        self.length = length;
        self.cut_to_length().during(|| self.cannot_write())
    }

    /// Writes and flushes all of `bytes`, or leaves none of them in a regular file.
    pub fn append(&mut self, bytes: &[u8]) -> io::Result<()> {
        let written = match &mut self.file {
            Some(file) => file.write_all(bytes),
            None => io::stdout().write_all(bytes).and_then(|()| io::stdout().flush()),
        };
        match &written {
            Ok(()) => self.length += bytes.len() as u64,
            Err(error) if error.kind() == ErrorKind::BrokenPipe => {}
            // The failed write is the error to report, and resuming copes with half a row.
            Err(_) => drop(self.cut_to_length()),
        }
        written.during(|| self.cannot_write())
    }

    fn cut_to_length(&self) -> io::Result<()> {
        if let Some(mut file) = self.regular_file() {
            file.set_len(self.length)?;
            file.seek(SeekFrom::Start(self.length))?;
        }
        Ok(())
    }

    fn cannot_write(&self) -> String {
        let path = unless_dash(&self.path).unwrap_or(Path::new("standard output"));
        format!("cannot write to {}", path.display())
    }
}

impl Drop for OutputFile {
    fn drop(&mut self) {
        if self.is_provisional {
            let _ = fs::remove_file(resolved(&self.path));
        }
    }
}
