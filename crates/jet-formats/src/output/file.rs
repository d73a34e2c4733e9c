//! A file to write that stays as it was until the run has started.

use std::fs::{self, File, OpenOptions, TryLockError};
use std::io::{self, ErrorKind, IsTerminal, Read, Seek, SeekFrom, Write};
use std::path::{Path, PathBuf};

use jet_core::{Setting, phrase};
use same_file::Handle;

use crate::faults::{During, unusable};
use crate::input::unless_dash;

/// Cached models and requests' images are read under names that no setting shows.
const READ_BY_JET: [(&[u8], &str); 3] =
    [(b"GGUF", "a model"), (b"\x89PNG", "an image"), (b"\xFF\xD8\xFF", "an image")];

/// Claimed before a model is loaded, so that a wrong path fails at once. If it is dropped before
/// [`keep`](Self::keep), an existing file is untouched and a new one is removed.
pub struct OutputFile {
    path: PathBuf,
    /// `None` for standard output.
    file: Option<File>,
    is_regular: bool,
    is_provisional: bool,
    /// The length of what has been written whole.
    length: u64,
}

impl OutputFile {
    /// `path` is the value of `setting`, and may be `-`. It must be none of `in_use`, where a folder
    /// stands for its files and `-` for standard input.
    pub fn claim(setting: Setting, path: &Path, in_use: &[PathBuf]) -> io::Result<Self> {
        let mut output = Self {
            path: path.into(),
            file: None,
            is_regular: false,
            is_provisional: false,
            length: 0,
        };
        match unless_dash(path) {
            Some(_) => output.open(in_use),
            None => Handle::stdout().map_or(Ok(()), |stdout| refuse_if_in_use(&stdout, in_use)),
        }
        .during(|| phrase!("cannot use ", setting.set_to(path.display())))?;
        Ok(output)
    }

    fn open(&mut self, in_use: &[PathBuf]) -> io::Result<()> {
        if self.path.is_dir() {
            return Err(unusable("it is a folder"));
        }
        if self.path.is_file() {
            let handle = Handle::from_path(&self.path)?;
            refuse_if_in_use(&handle, in_use)?;
            // As with /dev/stderr: cutting this file would lose what the stream has written.
            let mut streams = [Handle::stdout(), Handle::stderr()].into_iter().flatten();
            if let Some(stream) = streams.find(|stream| *stream == handle) {
                self.file = Some(stream.as_file().try_clone()?);
                return Ok(());
            }
            let mut start = Vec::new();
            // On Windows this fails while another run holds the lock, which is reported below.
            let _ = handle.as_file().take(4).read_to_end(&mut start);
            if let Some((_, what)) = READ_BY_JET.iter().find(|(magic, _)| start.starts_with(magic))
            {
                return Err(unusable(format!(
                    "it is {what}, which would be lost; write to another file"
                )));
            }
        }
        let is_new = self.path.symlink_metadata().is_err();
        self.is_regular = self.path.is_file() || !self.path.exists();
        let mut options = OpenOptions::new();
        let file = options.read(self.is_regular).write(true).create(true).open(&self.path)?;
        // A file system with no locks is no reason to refuse.
        if self.is_regular && matches!(file.try_lock(), Err(TryLockError::WouldBlock)) {
            let why = "another run is writing to it; wait for that one, or write to another file";
            return Err(unusable(why));
        }
        self.is_provisional = is_new;
        self.file = Some(file);
        Ok(())
    }

    /// Whether it is standard output, and that goes to another program.
    pub fn is_pipe(&self) -> bool {
        let is_file =
            || Handle::stdout().and_then(|it| it.as_file().metadata()).is_ok_and(|it| it.is_file());
        self.file.is_none() && !io::stdout().is_terminal() && !is_file()
    }

    pub fn path(&self) -> &Path {
        &self.path
    }

    /// The file, if it is one that can be read back.
    pub fn regular_file(&self) -> Option<&File> {
        self.file.as_ref().filter(|_| self.is_regular)
    }

    /// Starts the writing, after the first `length` bytes of what is there.
    pub fn keep(&mut self, length: u64) -> io::Result<()> {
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

    /// Makes `text` all that the file holds.
    pub fn replace(&mut self, text: &str) -> io::Result<()> {
        self.keep(0)?;
        self.append(text.as_bytes())
    }

    fn cut_to_length(&self) -> io::Result<()> {
        if let Some(mut file) = self.regular_file() {
            file.set_len(self.length)?;
            file.seek(SeekFrom::Start(self.length))?;
        }
        Ok(())
    }

    fn cannot_write(&self) -> String {
        match unless_dash(&self.path) {
            Some(path) => format!("cannot write to {}", path.display()),
            None => "cannot write to standard output".into(),
        }
    }
}

impl Drop for OutputFile {
    fn drop(&mut self) {
        if self.is_provisional {
            let _ = fs::remove_file(&self.path);
        }
    }
}

/// Compares files and not names, so links and other spellings of a path are caught.
fn refuse_if_in_use(output: &Handle, in_use: &[PathBuf]) -> io::Result<()> {
    if !output.as_file().metadata().is_ok_and(|metadata| metadata.is_file()) {
        return Ok(());
    }
    let inside = in_use.iter().flat_map(fs::read_dir).flatten().flatten().map(|entry| entry.path());
    for path in in_use.iter().cloned().chain(inside) {
        let (handle, name) = match unless_dash(&path) {
            None => (Handle::stdin(), "standard input".to_owned()),
            Some(path) if path.is_file() => (Handle::from_path(path), path.display().to_string()),
            Some(_) => continue,
        };
        if handle.is_ok_and(|handle| handle == *output) {
            return Err(unusable(format!(
                "it is the same file as {name}, which this run also uses; write to another file"
            )));
        }
    }
    Ok(())
}
