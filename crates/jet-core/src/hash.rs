//! SHA-256, for the fingerprints that profiles, sidecars and caches hold.

use std::io::{self, Write};

use ring::digest::{Context, SHA256};

pub fn sha256(bytes: impl AsRef<[u8]>) -> [u8; 32] {
    let digest = ring::digest::digest(&SHA256, bytes.as_ref());
    std::array::from_fn(|byte| digest.as_ref()[byte])
}

pub fn sha256_hex(bytes: impl AsRef<[u8]>) -> String {
    hex::encode(sha256(bytes))
}

/// The same of all that a reader gives.
pub fn sha256_hex_of_reader(mut reader: impl io::Read) -> io::Result<String> {
    let mut hasher = Hasher(Context::new(&SHA256));
    io::copy(&mut reader, &mut hasher)?;
    Ok(hex::encode(hasher.0.finish()))
}

struct Hasher(Context);

impl Write for Hasher {
    fn write(&mut self, bytes: &[u8]) -> io::Result<usize> {
        self.0.update(bytes);
        Ok(bytes.len())
    }

    fn flush(&mut self) -> io::Result<()> {
        Ok(())
    }
}
