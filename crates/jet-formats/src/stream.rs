//! Reading a pipe or a terminal, and noticing when its writer has gone quiet.

use std::io::{self, Cursor, ErrorKind, Read};
use std::sync::mpsc::{self, Receiver, RecvTimeoutError};
use std::thread;
use std::time::Duration;

use crate::panics::contain;
use crate::unpacking::Reader;

/// Only lines whose meaning depends on what follows wait for this: the start of a table, and JSON
/// that is either cut off or pretty-printed.
const QUIET: Duration = Duration::from_millis(500);

/// Returns `WouldBlock` after each quiet spell, as [`Rows`](crate::Rows) expects of a stream.
pub struct Stream {
    chunks: Receiver<io::Result<Vec<u8>>>,
    current: Cursor<Vec<u8>>,
}

impl Stream {
    /// The source is opened on the stream's own thread, since that may wait for its first bytes.
    pub fn new(open: impl FnOnce() -> io::Result<Reader> + Send + 'static) -> io::Result<Self> {
        let (sender, chunks) = mpsc::sync_channel(1);
        thread::Builder::new().name("input".into()).spawn(move || {
            let send_all = || {
                let (mut source, mut buffer) = (open()?, vec![0; 64 * 1024]);
                while let length @ 1.. = source.read(&mut buffer)?
                    && sender.send(Ok(buffer[..length].to_vec())).is_ok()
                {}
                Ok(())
            };
            // A reader that has died must not pass for the end of the input.
            let _ = contain("stream", send_all).map_err(|cause| sender.send(Err(cause)));
        })?;
        Ok(Self { chunks, current: Cursor::default() })
    }
}

/// Waits for its source, even if the parent process has left the pipe non-blocking.
pub struct Blocking<R>(pub R);

impl<R: Read> Read for Blocking<R> {
    fn read(&mut self, buffer: &mut [u8]) -> io::Result<usize> {
        loop {
            match self.0.read(buffer) {
                Err(error) if error.kind() == ErrorKind::Interrupted => {}
                Err(error) if error.kind() == ErrorKind::WouldBlock => {
                    thread::sleep(Duration::from_millis(5));
                }
                read => return read,
            }
        }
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
