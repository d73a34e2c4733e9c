//! The records of a table that are not rows.

use std::sync::Arc;
use std::sync::atomic::{AtomicU64, Ordering};

use jet_core::Phrase;

#[derive(Clone, Copy)]
pub enum Reason {
    AboveHeader,
    Empty,
    RepeatedHeader,
}

/// Counts them. Its clones share the counts, so another thread can report them.
#[derive(Clone, Debug, Default)]
pub struct Skipped(Arc<[AtomicU64; 3]>);

impl Skipped {
    pub fn total(&self) -> u64 {
        self.counts().iter().sum()
    }

    pub(super) fn add(&self, reason: Reason, count: u64) {
        self.0[reason as usize].fetch_add(count, Ordering::Relaxed);
    }

    pub(super) fn summary(&self) -> Option<Phrase> {
        let reasons = ["above the header", "empty", "repeating the header"];
        let counts = self.counts().into_iter().zip(reasons).filter(|(count, _)| *count > 0);
        let parts: Vec<_> = counts.map(|(count, reason)| format!("{count} {reason}")).collect();
        (!parts.is_empty()).then(|| format!("Skipped lines: {}", parts.join(", ")).into())
    }

    fn counts(&self) -> [u64; 3] {
        self.0.each_ref().map(|count| count.load(Ordering::Relaxed))
    }
}
