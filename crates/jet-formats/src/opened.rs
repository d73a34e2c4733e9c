//! A file or a pipe, unpacked, with its kind known.

use std::fs::File;
use std::io::{self, Cursor, Read, Seek};
use std::path::Path;

use crate::faults::unusable;
use crate::kind::{Kind, START_BYTES, UNKNOWN};
use crate::names::inner_extension;
use crate::options::{ReadOptions, Split};
use crate::stream::Blocking;
use crate::unpacking::{Compression, Reader};

/// No signature at the very start of a file is longer.
const SIGNATURE_BYTES: usize = 18;

pub struct Opened {
    pub kind: Kind,
    pub compression: Option<Compression>,
    /// The first bytes, which `rest` lacks.
    start: Vec<u8>,
    rest: Reader,
    /// All of it, where it can be read in any order.
    file: Option<File>,
}

impl Opened {
    /// With no path, it is standard input. Of a stream it waits for no more than one row.
    pub fn new(path: Option<&Path>, options: &ReadOptions) -> io::Result<Self> {
        options.confinement.iter().zip(path).try_for_each(|(folders, path)| folders.check(path))?;
        let (mut rest, mut file): (Reader, _) = match path.map(File::open).transpose()? {
            Some(file) if file.metadata()?.is_file() => (Box::new(file.try_clone()?), Some(file)),
            Some(pipe) => (Box::new(Blocking(pipe)), None),
            None => (Box::new(Blocking(io::stdin())), None),
        };
        let mut start = read_start(&mut rest, options)?;
        let compression = Compression::of(&start);
        if let Some(compression) = compression.filter(|_| options.reads_documents) {
            (rest, file) = (Box::new(compression.unpack(Cursor::new(start).chain(rest))?), None);
            start = read_start(&mut rest, options)?;
        }
        let kind = match Compression::of(&start) {
            Some(_) => Kind::Binary("compressed twice; unpack it once"),
            None => Kind::of(&start, &path.map(inner_extension).unwrap_or_default(), options),
        };
        let mut opened = Self { kind, compression, start, rest, file };
        if kind == Kind::Container {
            let start = opened.start.clone();
            opened.kind = Kind::inside(opened.seekable()?, &start);
        }
        Ok(opened)
    }

    pub fn start(&self) -> &[u8] {
        &self.start
    }

    /// Of a container, which has been read to tell its kind, only the start is sure to be right.
    pub fn into_reader(self) -> Reader {
        Box::new(Cursor::new(self.start).chain(self.rest))
    }

    /// Refuses all but text. A row with bytes that are no text fails by itself.
    pub fn into_text_reader(self) -> io::Result<Reader> {
        let what = match self.kind {
            Kind::Text | Kind::Empty | Kind::Mailbox => return Ok(self.into_reader()),
            Kind::Binary(UNKNOWN) if Kind::by_signature(&self.start).is_none() => {
                return Ok(self.into_reader());
            }
            Kind::Binary(what) | Kind::Unreadable(what) => what,
            Kind::Image => "an image; name it in a request's `images`",
            _ => "a document or a table, and so holds no requests",
        };
        Err(unusable(format!("it is {what}")))
    }

    pub fn into_file(mut self) -> io::Result<File> {
        self.seekable()?.try_clone()
    }

    /// What came from a pipe, or was compressed, is copied to a temporary file.
    fn seekable(&mut self) -> io::Result<&File> {
        let mut file = match self.file.take() {
            Some(file) => file,
            None => {
                let mut copy = tempfile::tempfile()?;
                io::copy(&mut self.start.as_slice().chain(&mut self.rest), &mut copy)?;
                copy
            }
        };
        file.rewind()?;
        Ok(self.file.insert(file))
    }
}

fn read_start(source: &mut Reader, options: &ReadOptions) -> io::Result<Vec<u8>> {
    let ends_row =
        |byte: &u8| b"\n\r".contains(byte) || (*byte == 0 && options.split == Some(Split::Null));
    let is_enough = |start: &[u8]| {
        options.is_stream && (start.len() >= SIGNATURE_BYTES || start.iter().any(ends_row))
    };
    let (mut start, mut length) = (vec![0; START_BYTES], 0);
    while length < START_BYTES && !is_enough(&start[..length]) {
        match source.read(&mut start[length..])? {
            0 => break,
            read => length += read,
        }
    }
    start.truncate(length);
    Ok(start)
}
