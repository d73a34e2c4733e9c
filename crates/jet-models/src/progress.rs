//! Reports of long work.

/// Work on fewer bytes is over too soon to be worth a line or a bar.
const SMALLEST_REPORTED: u64 = 100_000;

/// How far a download, a check or a conversion has come, in bytes.
#[derive(Clone, Debug, PartialEq, Eq)]
#[non_exhaustive]
pub struct Progress {
    /// Such as "Downloading model.safetensors". A new text means a new task.
    pub task: String,
    /// Bytes done.
    pub done: u64,
    /// Bytes in all, where known.
    pub total: Option<u64>,
}

/// Takes the bytes done and the bytes in all of one task, and tells `listener`.
pub(crate) fn reporter(listener: &dyn Fn(Progress), task: String) -> impl Fn(u64, u64) {
    move |done, total| {
        if total >= SMALLEST_REPORTED {
            listener(Progress { task: task.clone(), done, total: Some(total) });
        }
    }
}
