//! Exit statuses.

/// How a command has ended.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Outcome {
    Success,
    SomeFailed,
    /// The answer is no, or no row is kept.
    No,
    /// It could not run, or a command whose 1 means no has met a failure.
    Failure,
    Interrupted,
}

impl Outcome {
    pub fn status(self) -> u8 {
        match self {
            Self::Success => 0,
            Self::SomeFailed | Self::No => 1,
            Self::Failure => 2,
            Self::Interrupted => 130,
        }
    }

    pub fn from_yes(is_yes: bool) -> Self {
        if is_yes { Self::Success } else { Self::No }
    }

    pub fn from_failures(failed_rows: u64) -> Self {
        if failed_rows == 0 { Self::Success } else { Self::SomeFailed }
    }
}
