//! The adapter that makes `jet-2b` of Granite. It is part of the program.

use std::fmt;
use std::sync::OnceLock;

use jet_core::hash::sha256_hex;

/// A GGUF file of low-rank changes to a model's weights.
pub struct Adapter {
    pub file: &'static [u8],
    sha256: OnceLock<String>,
}

/// Profiles and sidecars hold its hash: never change a byte of it. A new adapter needs a new name.
pub(crate) static JET_2B: Adapter =
    Adapter { file: include_bytes!("../../../adapters/jet-2b.gguf"), sha256: OnceLock::new() };

impl Adapter {
    /// The hash that stands for this adapter on the model file that has `base`.
    pub fn sha256_on(&self, base: &str) -> String {
        sha256_hex(format!("{base}+{}", self.sha256.get_or_init(|| sha256_hex(self.file))))
    }
}

impl PartialEq for Adapter {
    fn eq(&self, other: &Self) -> bool {
        std::ptr::eq(self, other)
    }
}

impl Eq for Adapter {}

impl fmt::Debug for Adapter {
    fn fmt(&self, formatter: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(formatter, "Adapter of {} bytes", self.file.len())
    }
}
