//! Reading a pipe or a terminal, and noticing when its writer has gone quiet.

use std::io::{self, Cursor, ErrorKind, Read};
use std::sync::mpsc::{self, Receiver, RecvTimeoutError};
use std::thread;
use std::time::Duration;

/// Only lines whose meaning depends on what follows wait for this: the start of a table, and JSON
/// that is either cut off or pretty-printed.
const QUIET: Duration = Duration::from_millis(500);

/// Returns `WouldBlock` after each quiet spell, as [`Rows`](crate::Rows) expects of a stream.
pub struct Stream {
    chunks: Receiver<io::Result<Vec<u8>>>,
    current: Cursor<Vec<u8>>,
}

impl Stream {
    pub fn new(mut source: impl Read + Send + 'static) -> io::Result<Self> {
        let (sender, chunks) = mpsc::sync_channel(1);
        thread::Builder::new().name("input".into()).spawn(move || {
            let mut buffer = vec![0; 64 * 1024];
            loop {
                let chunk = match source.read(&mut buffer) {
                    Ok(0) => return,
                    Err(error) if error.kind() == ErrorKind::Interrupted => continue,
                    Err(error) if error.kind() == ErrorKind::WouldBlock => {
                        // The parent process left the pipe non-blocking.
                        thread::sleep(Duration::from_millis(5));
                        continue;
                    }
                    read => read.map(|length| buffer[..length].to_vec()),
                };
                let has_failed = chunk.is_err();
                if sender.send(chunk).is_err() || has_failed {
                    return;
                }
            }
        })?;
        Ok(Self { chunks, current: Cursor::default() })
    }
}

impl Read for Stream {
    fn read(&mut self, buffer: &mut [u8]) -> io::Result<usize> {
        if self.current.position() == self.current.get_ref().len() as u64 {
            self.current = match self.chunks.recv_timeout(QUIET) {
                Ok(chunk) => Cursor::new(chunk?),
                Err(RecvTimeoutError::Timeout) => return Err(ErrorKind::WouldBlock.into()),
                Err(RecvTimeoutError::Disconnected) => return Ok(0),
            };
        }
        self.current.read(buffer)
    }
}
