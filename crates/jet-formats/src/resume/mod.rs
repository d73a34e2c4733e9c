//! Continuing an output that an earlier run left.

mod earlier;
mod finished;
mod sidecar;

pub(crate) use earlier::Earlier;
pub use finished::{Finished, count_finished};
pub(crate) use sidecar::Sidecar;
