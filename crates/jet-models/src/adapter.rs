//! The adapter that makes `jet-2b` of Granite. It is part of the program.

use std::fmt;

use jet_core::hash::sha256_hex;

/// A GGUF file of low-rank changes to a model's weights.
#[derive(PartialEq, Eq)]
pub struct Adapter {
    sha256: &'static str,
    pub file: &'static [u8],
}

/// Profiles and sidecars hold its hash: never change a byte of it. A new adapter needs a new name.
pub(crate) static JET_2B: Adapter = Adapter {
    sha256: "b581ced2bb8f571f1ab17035a63e83e5f00bead148cde5ae660ea402d8f2f1f7",
    file: include_bytes!("../../../adapters/jet-2b.gguf"),
};

impl Adapter {
    /// The hash that stands for this adapter on the model file that has `base`.
    pub fn sha256_on(&self, base: &str) -> String {
        sha256_hex(format!("{base}+{}", self.sha256))
    }
}

impl fmt::Debug for Adapter {
    fn fmt(&self, formatter: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(formatter, "Adapter of {} bytes", self.file.len())
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn the_adapter_has_its_stated_hash() {
        assert_eq!(sha256_hex(JET_2B.file), JET_2B.sha256);
    }
}
