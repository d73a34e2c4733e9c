//! Exit statuses.

/// How a command has ended.
#[derive(Clone, Copy)]
pub enum Outcome {
    Success = 0,
    /// For `ask` and `filter` it is a no, and for the other commands some rows have failed.
    NoOrSomeFailed = 1,
    /// It could not run, or a command whose 1 means no has met a failure.
    Failure = 2,
    Interrupted = 130,
}

impl Outcome {
    pub fn success_if(condition: bool) -> Self {
        if condition { Self::Success } else { Self::NoOrSomeFailed }
    }
}
