//! Continuing an output that an earlier run left.

mod checksums;
mod earlier;
mod finished;
mod sidecar;

pub use checksums::Checksums;
pub(crate) use earlier::Earlier;
pub use finished::{Finished, match_finished};
pub use sidecar::engine_of;
pub(crate) use sidecar::{ChecksumLog, Sidecar};
