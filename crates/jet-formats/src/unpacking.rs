//! Compressed files, and the limit on what any file may unpack to.

use std::fs::File;
use std::io::{self, BufReader, Read};
use std::path::Path;
use std::sync::Arc;
use std::sync::atomic::{AtomicU64, Ordering};

use jet_core::failure;
use liblzma::stream::{CONCATENATED, Stream};
use zip::ZipArchive;

use crate::faults::{damaged, unusable};

/// Any file may unpack to this. A document is held in memory, and may have no more.
pub const MAX_BYTES: u64 = 256 << 20;
/// Beyond that, a file may unpack to so many times its size. Logs seldom reach a quarter of it.
const MAX_RATIO: u64 = 200;
/// So much of a compressed file shows how large the whole will be.
const SAMPLE_BYTES: u64 = 2 << 20;

pub type Reader = Box<dyn Read + Send>;

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Compression {
    Gzip,
    Zstd,
    Bzip2,
    Xz,
}

impl Compression {
    pub const EXTENSIONS: [&str; 6] = ["gz", "gzip", "zst", "zstd", "bz2", "xz"];

    /// By a file's first bytes.
    pub fn of(start: &[u8]) -> Option<Self> {
        match start {
            [0x1F, 0x8B, ..] => Some(Self::Gzip),
            // pzstd begins with a frame to be skipped.
            [0x28, 0xB5, 0x2F, 0xFD, ..] | [0x50..=0x5F, 0x2A, 0x4D, 0x18, ..] => Some(Self::Zstd),
            [b'B', b'Z', b'h', b'1'..=b'9', b'1' | 0x17, ..] => Some(Self::Bzip2),
            [0xFD, b'7', b'z', b'X', b'Z', ..] => Some(Self::Xz),
            _ => None,
        }
    }

    /// Files that were joined end to end are read as one.
    pub fn unpack(self, packed: impl Read + Send + 'static) -> io::Result<Unpacked> {
        let packed_bytes = Arc::<AtomicU64>::default();
        let packed = BufReader::new(Counted(packed, packed_bytes.clone()));
        let (what, decoder): (_, Reader) = match self {
            Self::Gzip => ("gzip file", Box::new(flate2::bufread::MultiGzDecoder::new(packed))),
            Self::Zstd => ("zstd file", Box::new(zstd::Decoder::with_buffer(packed)?)),
            Self::Bzip2 => ("bzip2 file", Box::new(bzip2::bufread::MultiBzDecoder::new(packed))),
            Self::Xz => {
                let stream = Stream::new_stream_decoder(MAX_BYTES, CONCATENATED)?;
                ("xz file", Box::new(liblzma::bufread::XzDecoder::new_stream(packed, stream)))
            }
        };
        Ok(Unpacked { what, decoder, packed_bytes, bytes: 0 })
    }

    /// About how many bytes a file unpacks to. One that is past the limit by then is refused.
    pub fn unpacked_length(self, path: &Path, length: u64) -> io::Result<u64> {
        let mut sample = self.unpack(File::open(path)?.take(SAMPLE_BYTES))?;
        // The sample's own end looks like damage, and real damage is reported when it is reached.
        let _ = io::copy(&mut sample, &mut io::sink());
        let packed = sample.packed_bytes.load(Ordering::Relaxed);
        check_ratio(packed, sample.bytes)?;
        Ok((sample.bytes as f64 * length as f64 / packed.max(1) as f64) as u64)
    }
}

pub struct Unpacked {
    what: &'static str,
    decoder: Reader,
    packed_bytes: Arc<AtomicU64>,
    bytes: u64,
}

impl Read for Unpacked {
    fn read(&mut self, buffer: &mut [u8]) -> io::Result<usize> {
        let length = self.decoder.read(buffer).map_err(|cause| {
            match cause.to_string().contains("memory") {
                true => unusable(format!(
                    "it is a {} whose window is too large; unpack it yourself",
                    self.what
                )),
                false => damaged(self.what)(cause),
            }
        })?;
        self.bytes += length as u64;
        check_ratio(self.packed_bytes.load(Ordering::Relaxed), self.bytes)?;
        Ok(length)
    }
}

struct Counted<R>(R, Arc<AtomicU64>);

impl<R: Read> Read for Counted<R> {
    fn read(&mut self, buffer: &mut [u8]) -> io::Result<usize> {
        let length = self.0.read(buffer)?;
        self.1.fetch_add(length as u64, Ordering::Relaxed);
        Ok(length)
    }
}

/// For what is read as a stream.
pub fn check_ratio(packed: u64, unpacked: u64) -> io::Result<()> {
    let limit = MAX_BYTES.max(packed.saturating_mul(MAX_RATIO));
    if unpacked <= limit {
        return Ok(());
    }
    let error = failure!(
        LimitExceeded,
        format!("it unpacks to more than the limit of {} MiB", MAX_BYTES >> 20),
        " and {MAX_RATIO} times its size; if you trust it, unpack it yourself"
    );
    Err(io::Error::other(error.past_limit(limit)))
}

/// For what is held in memory.
pub fn check_size(bytes: u64) -> io::Result<()> {
    if bytes <= MAX_BYTES {
        return Ok(());
    }
    let mebibytes = MAX_BYTES >> 20;
    let error = failure!(
        LimitExceeded,
        "it unpacks to more than the limit of {mebibytes} MiB; split it, or save it as CSV or text"
    );
    Err(io::Error::other(error.past_limit(MAX_BYTES)))
}

/// All of a document.
pub fn read_all(source: impl Read) -> io::Result<Vec<u8>> {
    let mut bytes = Vec::new();
    source.take(MAX_BYTES + 1).read_to_end(&mut bytes)?;
    check_size(bytes.len() as u64).map(|()| bytes)
}

/// The archive of a workbook or a Word document, whose pictures are never unpacked. The other parts
/// are measured, since the sizes that an archive gives may be false.
pub fn checked_archive<'a>(file: &'a File, what: &'a str) -> io::Result<ZipArchive<&'a File>> {
    let mut archive = ZipArchive::new(file).map_err(damaged(what))?;
    let mut bytes = 0;
    for index in 0..archive.len() {
        let part = archive.by_index(index).map_err(damaged(what))?;
        if !part.name_raw().windows(7).any(|it| it == b"/media/") {
            check_size(bytes + part.size().min(MAX_BYTES + 1))?;
            let copied = io::copy(&mut part.take(MAX_BYTES + 1), &mut io::sink());
            bytes += copied.map_err(damaged(what))?;
            check_size(bytes)?;
        }
    }
    Ok(archive)
}
