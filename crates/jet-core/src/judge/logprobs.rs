//! What has been read of a task's candidates.

/// Full-vocabulary log-probabilities by candidate and token, as far as they have been read.
pub(super) type Logprobs = Vec<Vec<Option<f64>>>;

/// A candidate's index and the index of one of its tokens.
pub(super) type Place = (usize, usize);
