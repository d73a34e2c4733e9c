//! Continuing an output that an earlier run left.

mod checksums;
mod earlier;
mod finished;
mod origin;
mod sidecar;

pub use checksums::Checksums;
pub(crate) use earlier::Earlier;
pub use finished::{Finished, match_finished};
pub use origin::Origin;
pub(crate) use sidecar::{ChecksumLog, Sidecar};
