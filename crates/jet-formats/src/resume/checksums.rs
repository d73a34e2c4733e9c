//! A short checksum of each JSON line written. A response need not say which row it answers, so
//! without these a deleted line could look like a run that stopped sooner.

use jet_core::hash::sha256_hex;
use serde::{Deserialize, Serialize};

const DIGITS: usize = 8;

/// In the order of the rows, as one string of hexadecimal digits.
#[derive(Clone, Debug, Default, Serialize, Deserialize)]
pub struct Checksums(String);

impl Checksums {
    /// Spaces and line ends do not count, since editors change them.
    pub(super) fn of_row(row: &[u8]) -> String {
        let content: Vec<u8> = row.iter().copied().filter(|it| !it.is_ascii_whitespace()).collect();
        sha256_hex(content)[..DIGITS].to_owned()
    }

    /// Returns the row's checksum.
    pub fn add(&mut self, row: &[u8]) -> &[u8] {
        self.0 += &Self::of_row(row);
        &self.0.as_bytes()[self.0.len() - DIGITS..]
    }

    pub(super) fn iter(&self) -> impl Iterator<Item = &[u8]> {
        self.0.as_bytes().chunks_exact(DIGITS)
    }
}
