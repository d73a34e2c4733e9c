//! Exit statuses.

/// How a command that could start has ended. The values are exit statuses.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Outcome {
    Success = 0,
    SomeFailed = 1,
    Interrupted = 130,
}

impl Outcome {
    pub fn from_failures(failed_rows: u64) -> Self {
        if failed_rows == 0 { Self::Success } else { Self::SomeFailed }
    }
}
