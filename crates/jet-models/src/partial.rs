//! A converted file in the making, which a later run can continue.
//!
//! Beside the file lies a note of how many bytes it held, and of their hash. A later run keeps those
//! bytes only if they still have that hash, so no crash or power cut can reach the finished file.

use std::io::{self, Read, Seek, SeekFrom, Write};
use std::path::{Path, PathBuf};

use fs_err::{self as fs, File};
use sha2::{Digest, Sha256};

use crate::error::Result;
use crate::local::write_atomically;
use crate::writing::rename_if_whole;

/// About a second's work.
const BYTES_BETWEEN_NOTES: u64 = 64 << 20;

pub(crate) struct PartialFile {
    file: File,
    note: PathBuf,
    pub length: u64,
    hash: Sha256,
    noted: u64,
}

impl PartialFile {
    /// Opens the file that will become `target`, after the bytes that are worth keeping.
    /// `progress` follows their check.
    pub fn open(target: &Path, progress: &dyn Fn(u64, u64)) -> Result<Self> {
        let path = target.with_added_extension("part");
        let mut file = File::options().read(true).write(true).create(true).open(&path)?;
        let note = path.with_added_extension("note");
        let text = fs::read_to_string(&note).unwrap_or_default();
        let mut length = text.split(' ').next().and_then(|it| it.parse().ok()).unwrap_or(0);
        let (mut hash, start) = (Sha256::new(), (&mut file).take(length));
        let read = jet_core::hash::feed(&mut hash, start, &|done| progress(done, length))?;
        if note_text(read, &hash) != text {
            (length, hash) = (0, Sha256::new());
        }
        file.seek(SeekFrom::Start(length))?;
        Ok(Self { file, note, length, hash, noted: length })
    }

    /// Gives the file its name, with its hash beside it.
    pub fn finish(self, target: &Path) -> Result<()> {
        self.file.set_len(self.length)?;
        self.file.sync_all()?;
        let hash = hex::encode(self.hash.finalize());
        write_atomically(&target.with_added_extension("sha256"), hash.as_bytes())?;
        rename_if_whole(&self.file.into_path(), self.length, target)?;
        drop(fs::remove_file(self.note));
        Ok(())
    }

    pub fn discard(self) {
        drop(fs::remove_file(self.file.into_path()));
        drop(fs::remove_file(self.note));
    }
}

impl Write for PartialFile {
    fn write(&mut self, bytes: &[u8]) -> io::Result<usize> {
        // Small files get notes too: one each time that they double.
        if self.length - self.noted > BYTES_BETWEEN_NOTES.min(self.noted) {
            fs::write(&self.note, note_text(self.length, &self.hash))?;
            self.noted = self.length;
        }
        let count = self.file.write(bytes)?;
        self.hash.update(&bytes[..count]);
        self.length += count as u64;
        Ok(count)
    }

    fn flush(&mut self) -> io::Result<()> {
        self.file.flush()
    }
}

fn note_text(length: u64, hash: &Sha256) -> String {
    format!("{length} {}", hex::encode(hash.clone().finalize()))
}
