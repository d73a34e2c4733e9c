//! Continuing an output that an earlier run left.

mod earlier;
mod finished;
mod record;
mod sidecar;

pub(crate) use earlier::Earlier;
pub use finished::{Finished, match_finished};
pub(crate) use record::probabilities_checksum;
pub use record::{Record, RowLog, Subject};
pub(crate) use sidecar::{Completion, FileSettings, OpenSidecar, Sidecar, questions_digest};
