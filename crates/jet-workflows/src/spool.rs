//! Rows on disk, so that a job of any size can be sampled again and again from one reading.

use std::fs::File;
use std::io::{self, Read, Seek, SeekFrom, Write};
use std::sync::Arc;

use jet_core::Request;
use jet_core::wire::Envelope;
use jet_formats::Row;

use crate::error::{Context, Result};

/// It keeps a row's place, state and images, in a file that has no name and disappears.
pub(crate) struct Spool {
    file: File,
    /// Where each row starts, and then where the last ends.
    starts: Vec<u64>,
}

impl Spool {
    pub fn new() -> Result<Self> {
        let file = tempfile::tempfile().context(|| "cannot make a temporary file")?;
        Ok(Self { file, starts: vec![0] })
    }

    pub fn len(&self) -> usize {
        self.starts.len() - 1
    }

    /// All the rows must be added before any is read.
    pub fn push(&mut self, row: &Row, Envelope { request, images, .. }: &Envelope) -> Result<()> {
        let kept = (row.line, &row.file, row.line_in_file, &request.state, images);
        let bytes = serde_json::to_vec(&kept).map_err(io::Error::from)?;
        self.file.write_all(&bytes).context(|| "cannot keep the rows in a temporary file")?;
        self.starts.push(self.starts[self.len()] + bytes.len() as u64);
        Ok(())
    }

    /// These rows, each read only when it is asked for.
    pub fn rows(
        self: &Arc<Self>,
        indexes: Vec<usize>,
        asking: &Request,
    ) -> impl ExactSizeIterator<Item = io::Result<Row>> + use<> {
        let (spool, asking) = (self.clone(), asking.clone());
        indexes.into_iter().map(move |index| spool.get(index, &asking))
    }

    /// The row, with the questions of `asking`.
    pub fn get(&self, index: usize, asking: &Request) -> io::Result<Row> {
        let mut bytes = vec![0; (self.starts[index + 1] - self.starts[index]) as usize];
        (&self.file).seek(SeekFrom::Start(self.starts[index]))?;
        (&self.file).read_exact(&mut bytes)?;
        let (line, file, line_in_file, state, images): (_, _, _, serde_json::Value, _) =
            serde_json::from_slice(&bytes)?;
        let envelope =
            Envelope { request: asking.about(state), expected: None, images, repeated_key: None };
        Ok(Row { file, line_in_file, ..Row::on_line(line, Ok(envelope), Vec::new()) })
    }
}
