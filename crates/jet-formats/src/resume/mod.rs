//! Continuing an output that an earlier run left.

mod finished;
mod record;
mod sidecar;

pub use finished::{Finished, match_finished};
pub(crate) use record::probabilities_checksum;
pub use record::{Record, RowLog, Subject};
pub(crate) use sidecar::{
    Completion, FileSettings, Pending, Sidecar, cannot_continue, refuse_differences,
};
pub use sidecar::{questions_digest, reads_documents};
