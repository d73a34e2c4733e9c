//! Downloads one file: into `NAME.part`, resumed where it stopped, and renamed once verified.

use std::fs::{self, File};
use std::io::{Read, Seek, SeekFrom, Write};
use std::path::Path;

use super::{Attempt, Failure, Hub, Listing, RemoteFile, header, with_retries};
use crate::Progress;
use crate::error::{ModelError, Result};
use crate::local::{create_parent, size_of_file, with_suffix};

impl Hub {
    /// The caller holds the lock of `target`'s folder.
    pub fn download(
        &self,
        listing: &Listing,
        file: &RemoteFile,
        target: &Path,
        progress: &dyn Fn(Progress),
    ) -> Result<()> {
        let Listing { repository, revision, .. } = listing;
        self.require_online(&format!("{repository}/{}", file.path))?;
        let url =
            format!("{}/{repository}/resolve/{revision}/{}", self.endpoint, escape(&file.path));
        let partial = with_suffix(target, ".part");
        let report = |verb, done| {
            let subject = format!("{}/{}", listing.name(), file.path);
            progress(Progress::new(verb, &subject, done, file.bytes));
        };
        loop {
            let inherited = size_of_file(&partial).unwrap_or(0);
            let mut transfer =
                Transfer { url: &url, partial: &partial, size: file.bytes, furthest: inherited };
            with_retries(&url, || transfer.resume(self, &|done| report("Downloading", done)))?;
            if file.digest.matches(&partial, &|done, _| report("Verifying", done))? {
                return fs::rename(&partial, target).map_err(ModelError::io("write", target));
            }
            fs::remove_file(&partial).map_err(ModelError::io("remove", &partial))?;
            // The fault may lie in what an earlier run left, so that earns one fresh start.
            if inherited == 0 {
                return Err(not_the_file(&url, "has the wrong hash"));
            }
        }
    }
}

struct Transfer<'a> {
    url: &'a str,
    partial: &'a Path,
    size: u64,
    /// The most bytes that the partial file has held.
    furthest: u64,
}

impl Transfer<'_> {
    fn resume(&mut self, hub: &Hub, progress: &dyn Fn(u64)) -> Attempt<()> {
        let failed = ModelError::io("write", self.partial);
        let mut done = match size_of_file(self.partial) {
            Some(held) if held == self.size => return Ok(()),
            Some(held) if held < self.size => held,
            _ => 0,
        };
        let response = hub.get(self.url, done)?;
        // A server may ignore the range and send everything.
        if response.status() != 206 {
            done = 0;
        }
        let length = header(&response, "content-length").and_then(|text| text.parse::<u64>().ok());
        if let Some(length) = length.filter(|&length| length != self.size - done) {
            let problem = format!("has {} bytes, not {}", done.saturating_add(length), self.size);
            return Err(not_the_file(self.url, &problem).into());
        }

        create_parent(self.partial).map_err(&failed)?;
        let file = File::options().write(true).create(true).truncate(false).open(self.partial);
        let mut file = file.map_err(&failed)?;
        file.set_len(done).and_then(|()| file.seek(SeekFrom::End(0))).map_err(&failed)?;
        let mut body = response.into_body().into_reader().take(self.size - done);
        let mut buffer = vec![0; 1 << 18];
        while done < self.size {
            let count = match body.read(&mut buffer) {
                Ok(0) => return Err(self.broken(done, "the connection closed")),
                Err(error) => return Err(self.broken(done, &error.to_string())),
                Ok(count) => count,
            };
            file.write_all(&buffer[..count]).map_err(&failed)?;
            done += count as u64;
            progress(done);
        }
        Ok(file.sync_all().map_err(&failed)?)
    }

    fn broken(&mut self, done: u64, cause: &str) -> Failure {
        let reason = format!("the download stopped at {done} of {} bytes: {cause}", self.size);
        if done <= self.furthest {
            return Failure::Connection(reason);
        }
        self.furthest = done;
        Failure::Interrupted(reason)
    }
}

fn not_the_file(url: &str, problem: &str) -> ModelError {
    ModelError::Corrupt(format!(
        "{url} {problem}, so it was discarded. Try again; if it persists, a proxy or HF_ENDPOINT \
         is serving another file"
    ))
}

fn escape(path: &str) -> String {
    let escape_byte = |byte: u8| match byte.is_ascii_alphanumeric() || b"-._~/".contains(&byte) {
        true => char::from(byte).to_string(),
        false => format!("%{byte:02X}"),
    };
    path.bytes().map(escape_byte).collect()
}
