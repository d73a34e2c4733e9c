//! Copies a GGUF file with other metadata, and with tensors left out, renamed or cut.

use std::ffi::CString;
use std::fs::File;
use std::io::{self, ErrorKind, Read, Seek, SeekFrom, Write};
use std::ops::Range;
use std::path::Path;

use crate::ffi::gguf::padding;
use crate::ffi::header::Header;

/// Between two reports of progress.
const STEP_BYTES: u64 = 16 << 20;

/// Starts as the same as its source.
pub struct GgufCopy {
    pub metadata: Header,
    pub tensors: Vec<CopiedTensor>,
}

pub struct CopiedTensor {
    pub name: String,
    /// In ggml's order.
    pub shape: [i64; 4],
    kind: llama_cpp_sys_2::ggml_type,
    /// Where its bytes lie in the source.
    pub(crate) ranges: Vec<Range<u64>>,
}

impl CopiedTensor {
    fn bytes(&self) -> u64 {
        self.ranges.iter().map(|range| range.end - range.start).sum()
    }
}

impl GgufCopy {
    pub fn of(source: &Header) -> Self {
        let tensors = source.tensors().map(|it| CopiedTensor {
            name: it.name.to_string_lossy().into_owned(),
            shape: it.shape,
            kind: it.kind,
            ranges: std::iter::once(it.offset..it.offset + it.bytes).collect(),
        });
        Self { metadata: source.without_tensors(), tensors: tensors.collect() }
    }

    /// Those of its tensors.
    pub fn bytes(&self) -> u64 {
        self.tensors.iter().map(CopiedTensor::bytes).sum()
    }

    /// Writes all but the first `held` bytes. `progress` receives the bytes so far, and `bytes`.
    pub fn write(
        &self,
        source: &Path,
        (mut held, out): (u64, &mut impl Write),
        progress: &dyn Fn(u64, u64),
    ) -> io::Result<()> {
        let mut header = self.metadata.without_tensors();
        for CopiedTensor { name, shape, kind, .. } in &self.tensors {
            header.add(&CString::new(name.as_str())?, *kind, *shape)?;
        }
        // How many of the next so many bytes the file holds already.
        let mut skip = |count: u64| {
            let skipped = held.min(count);
            held -= skipped;
            skipped
        };
        let header = header.to_bytes();
        out.write_all(&header[skip(header.len() as u64) as usize..])?;
        let (mut source, mut done, all) = (File::open(source)?, 0, self.bytes());
        let mut buffer = Vec::new();
        for tensor in &self.tensors {
            for &Range { start, end } in &tensor.ranges {
                let first = source.seek(SeekFrom::Start(start + skip(end - start)))?;
                for at in (first..end).step_by(STEP_BYTES as usize) {
                    buffer.resize((end - at).min(STEP_BYTES) as usize, 0);
                    source.read_exact(&mut buffer).map_err(|error| match error.kind() {
                        ErrorKind::UnexpectedEof => io::Error::other("the file is cut short"),
                        _ => error,
                    })?;
                    out.write_all(&buffer)?;
                    progress(done + at - start + buffer.len() as u64, all);
                }
                done += end - start;
            }
            let zeros = padding(tensor.bytes());
            out.write_all(&vec![0; (zeros - skip(zeros)) as usize])?;
        }
        out.flush()
    }
}
