//! The keys and values in a GGUF header.

use jet_llama::GgufValue;

pub(super) type Metadata = Vec<(&'static str, GgufValue)>;

pub(super) fn owned(metadata: Metadata) -> Vec<(String, GgufValue)> {
    metadata.into_iter().map(|(key, value)| (key.into(), value)).collect()
}
