//! Continuing an output that an earlier run left.

mod finished;
mod record;
mod sidecar;

pub use finished::{Finished, match_finished};
pub(crate) use record::probabilities_checksum;
pub use record::{Record, RowLog, Subject};
pub use sidecar::reads_documents;
pub(crate) use sidecar::{
    Completion, FileSettings, Pending, Sidecar, cannot_continue, questions_digest,
    refuse_differences,
};
