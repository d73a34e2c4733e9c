//! Downloads one file: into `NAME.part`, resumed where it stopped, and renamed once verified.

use std::io::{Read, Seek, SeekFrom, Write};
use std::path::Path;

use fs_err::{self as fs, File};
use percent_encoding::{AsciiSet, NON_ALPHANUMERIC, utf8_percent_encode};

use super::{Attempt, Failure, Hub, Listing, RemoteFile, with_retries};
use crate::error::{ModelError, Result};
use crate::local::{create_parent, size_of_file};
use crate::progress::{Progress, reporter};
use crate::writing::{rename_if_whole, require_whole};

/// The hub does not promise to serve a larger file in one answer, but does serve ranges of it.
const LARGEST_WHOLE_FILE: u64 = 50_000_000_000;
const PIECE_BYTES: u64 = 1 << 30;
const ESCAPED: &AsciiSet = &NON_ALPHANUMERIC.remove(b'-').remove(b'.').remove(b'_').remove(b'/');

impl Hub {
    /// The caller holds the lock of `target`'s folder, if it can have one.
    pub fn download(
        &self,
        listing: &Listing,
        file: &RemoteFile,
        target: &Path,
        progress: &dyn Fn(Progress),
    ) -> Result<()> {
        let Listing { repository, revision, .. } = listing;
        self.require_online(&format!("{repository}/{}", file.path))?;
        let path = utf8_percent_encode(&file.path, ESCAPED);
        let url = &format!("{}/{repository}/resolve/{revision}/{path}", self.endpoint);
        let partial = &target.with_added_extension("part");
        create_parent(partial)?;
        let report = |verb| reporter(progress, format!("{verb} {}/{}", listing.name(), file.path));
        loop {
            let inherited = size_of_file(partial).unwrap_or(0);
            let piece = (file.bytes > LARGEST_WHOLE_FILE).then_some(PIECE_BYTES);
            Transfer { url, partial, size: file.bytes, piece, furthest: inherited }
                .complete(self, &report("Downloading"))?;
            require_whole(partial, file.bytes)?;
            if file.digest.matches(partial, &report("Verifying"))? {
                return Ok(rename_if_whole(partial, file.bytes, target)?);
            }
            require_whole(partial, file.bytes)?;
            fs::remove_file(partial)?;
            // The fault may lie in what an earlier run left, so that earns one fresh start.
            if inherited == 0 {
                return Err(not_the_file(url, "has the wrong hash"));
            }
        }
    }
}

struct Transfer<'a> {
    url: &'a str,
    partial: &'a Path,
    size: u64,
    /// The most bytes to ask for at once. With none, it is all that are missing.
    piece: Option<u64>,
    /// The most bytes that the partial file has held.
    furthest: u64,
}

impl Transfer<'_> {
    fn complete(mut self, hub: &Hub, progress: &dyn Fn(u64, u64)) -> Result<()> {
        while with_retries(self.url, || self.resume(hub, progress))? < self.size {}
        Ok(())
    }

    /// Makes one request, and returns how many bytes the partial file then holds.
    fn resume(&mut self, hub: &Hub, progress: &dyn Fn(u64, u64)) -> Attempt<u64> {
        // It stays open, so a file that another process finishes and renames is not begun again.
        let mut file = File::options().write(true).create(true).open(self.partial)?;
        let mut done = file.metadata()?.len();
        if done == self.size {
            return Ok(done);
        }
        if done > self.size {
            file.set_len(0)?;
            done = 0;
        }
        let mut end = self.size.min(done.saturating_add(self.piece.unwrap_or(u64::MAX)));
        let range = match self.piece {
            Some(_) => Some(format!("{done}-{}", end - 1)),
            None => (done > 0).then(|| format!("{done}-")),
        };
        let response = hub.get(self.url, range.as_deref())?;
        // A server may ignore the range and send everything.
        if response.status() != 206 {
            (done, end) = (0, self.size);
        }
        if let Some(length) = response.body().content_length().filter(|&it| it != end - done) {
            let problem = format!("has {} bytes, not {end}", done.saturating_add(length));
            return Err(not_the_file(self.url, &problem).into());
        }

        file.seek(SeekFrom::Start(done))?;
        let mut body = response.into_body().into_reader().take(end - done);
        let mut buffer = vec![0; 1 << 18];
        while done < end {
            let count = match body.read(&mut buffer) {
                Ok(0) => return self.interrupted(done, "the connection closed"),
                Err(error) => return self.interrupted(done, &error.to_string()),
                Ok(count) => count,
            };
            file.write_all(&buffer[..count])?;
            done += count as u64;
            progress(done, self.size);
        }
        file.sync_all()?;
        self.furthest = self.furthest.max(done);
        Ok(done)
    }

    /// A broken connection is no failure if the download got further than ever before.
    fn interrupted(&mut self, done: u64, cause: &str) -> Attempt<u64> {
        let reason = format!("the download stopped at {done} of {} bytes: {cause}", self.size);
        if done <= self.furthest {
            return Err(Failure::connection(reason));
        }
        tracing::warn!("{reason}; resuming");
        self.furthest = done;
        Ok(done)
    }
}

fn not_the_file(url: &str, problem: &str) -> ModelError {
    ModelError::Corrupt(format!(
        "{url} {problem}, so it was discarded. Try again; if it persists, a proxy or HF_ENDPOINT \
         is serving another file"
    ))
}

#[cfg(test)]
mod tests {
    use jet_testkit::{Fault, MockHub};
    use proptest::prelude::*;

    use super::*;

    fn fault() -> impl Strategy<Value = Fault> {
        prop_oneof![
            Just(Fault::Status(503)),
            Just(Fault::IgnoreRange),
            Just(Fault::Redirect(String::new())),
            (1..50_usize).prop_map(Fault::CutAfter),
        ]
    }

    proptest! {
        #![proptest_config(ProptestConfig { cases: 40, ..jet_testkit::seeded() })]

        #[test]
        fn a_file_arrives_whole_in_pieces(
            (size, held) in (1..300_usize).prop_flat_map(|size| (Just(size), 0..size)),
            piece in 40..120_usize,
            faults in prop::collection::vec(fault(), 0..5),
        ) {
            let bytes: Vec<_> = (0..size).map(|index| (index % 251) as u8).collect();
            let server = MockHub::serving([("m.gguf", bytes.clone())]);
            server.misbehave(faults);
            let folder = tempfile::tempdir().unwrap();
            let partial = &folder.path().join("m.gguf.part");
            fs::write(partial, &bytes[..held]).unwrap();

            let url = &format!("{}/o/r/resolve/main/m.gguf", server.url());
            let (size, furthest) = (size as u64, held as u64);
            let transfer = Transfer { url, partial, size, piece: Some(piece as u64), furthest };
            transfer.complete(&Hub::new(&server.url(), None), &|_, _| ()).unwrap();
            prop_assert_eq!(fs::read(partial).unwrap(), bytes);
            for seen in server.take_downloads() {
                let range = seen.range_start.zip(seen.range_last);
                prop_assert!(range.is_some_and(|(start, last)| last - start < piece), "{seen:?}");
            }
        }
    }
}
