//! SHA-256, for the fingerprints that profiles, sidecars and caches hold.

use std::io::{self, Read};

use sha2::{Digest, Sha256};

pub fn sha256(bytes: impl AsRef<[u8]>) -> [u8; 32] {
    Sha256::digest(bytes).into()
}

pub fn sha256_hex(bytes: impl AsRef<[u8]>) -> String {
    hex::encode(sha256(bytes))
}

/// The same of all that a reader gives.
pub fn sha256_hex_of_reader(reader: impl Read) -> io::Result<String> {
    let mut hasher = Sha256::new();
    feed(&mut hasher, reader, &drop)?;
    Ok(hex::encode(hasher.finalize()))
}

/// Adds all of `reader` to a hash, and returns how many bytes that was.
pub fn feed(
    hasher: &mut impl Digest,
    mut reader: impl Read,
    progress: &dyn Fn(u64),
) -> io::Result<u64> {
    let mut buffer = vec![0; 1 << 20];
    let mut done = 0;
    loop {
        let count = reader.read(&mut buffer)?;
        if count == 0 {
            return Ok(done);
        }
        hasher.update(&buffer[..count]);
        done += count as u64;
        progress(done);
    }
}
