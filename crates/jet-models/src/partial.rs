//! A converted file in the making, which a later run can continue.
//!
//! Beside the file lies a note of how many bytes it held, and of their hash. A later run keeps those
//! bytes only if they still have that hash, so no crash or power cut can reach the finished file.

use std::fs::{self, File};
use std::io::{self, Read, Seek, SeekFrom, Write};
use std::path::{Path, PathBuf};

use sha2::{Digest, Sha256};

use crate::error::{ModelError, Result};
use crate::local::{self, with_suffix};

/// About a second's work.
const BYTES_BETWEEN_NOTES: u64 = 64 << 20;

pub(crate) struct PartialFile {
    target: PathBuf,
    file: File,
    length: u64,
    hash: Sha256,
    noted: u64,
}

impl PartialFile {
    /// Opens the file that will become `target`, after the bytes that are worth keeping.
    /// `progress` follows their check.
    pub fn open(target: &Path, progress: &dyn Fn(u64, u64)) -> Result<Self> {
        let path = Self::path(target);
        let open = || {
            let mut options = File::options();
            let mut file = options.read(true).write(true).create(true).open(&path)?;
            let (length, hash) = sound_start(&mut file, &note_path(target), progress)?;
            file.set_len(length)?;
            file.seek(SeekFrom::End(0))?;
            Ok(Self { target: target.into(), file, length, hash, noted: length })
        };
        open().map_err(ModelError::io("write", &path))
    }

    pub fn path(target: &Path) -> PathBuf {
        with_suffix(target, ".part")
    }

    pub fn length(&self) -> u64 {
        self.length
    }

    /// Gives the file its name, with its hash beside it.
    pub fn finish(self) -> Result<()> {
        let Self { target, file, hash, .. } = self;
        let path = Self::path(&target);
        file.sync_all().map_err(ModelError::io("write", &path))?;
        drop(file);
        local::write_atomically(&with_suffix(&target, ".sha256"), in_hex(&hash).as_bytes())?;
        fs::rename(&path, &target).map_err(ModelError::io("write", &path))?;
        drop(fs::remove_file(note_path(&target)));
        Ok(())
    }

    pub fn discard(self) {
        drop(self.file);
        drop(fs::remove_file(Self::path(&self.target)));
        drop(fs::remove_file(note_path(&self.target)));
    }
}

impl Write for PartialFile {
    fn write(&mut self, bytes: &[u8]) -> io::Result<usize> {
        // Small files get notes too: one each time that they double.
        if self.length - self.noted > BYTES_BETWEEN_NOTES.min(self.noted) {
            fs::write(note_path(&self.target), format!("{} {}", self.length, in_hex(&self.hash)))?;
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

fn note_path(target: &Path) -> PathBuf {
    with_suffix(target, ".part.note")
}

fn in_hex(hash: &Sha256) -> String {
    hex::encode(hash.clone().finalize())
}

/// The length and hash of the bytes that the note vouches for: none, if they have changed.
fn sound_start(
    file: &mut File,
    note: &Path,
    progress: &dyn Fn(u64, u64),
) -> io::Result<(u64, Sha256)> {
    let note = fs::read_to_string(note).unwrap_or_default();
    let (length, expected) = note.split_once(' ').unwrap_or_default();
    let length = length.parse().unwrap_or(0);
    let mut hash = Sha256::new();
    let read = jet_core::hash::feed(&mut hash, file.take(length), &|done| progress(done, length))?;
    let is_sound = read == length && in_hex(&hash) == expected;
    Ok(if is_sound { (length, hash) } else { (0, Sha256::new()) })
}
