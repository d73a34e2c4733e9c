//! The ways in which a long run could be made shorter.

use jet_core::Request;

/// About so many bytes are a token, which is all that can be told before a row is tokenised.
const BYTES_PER_TOKEN: usize = 4;
/// What a template adds to a question.
const PROMPT_TOKENS: usize = 8;
const SUGGESTED_STATE_TOKENS: usize = 256;
const SUGGESTED_SAMPLE: f64 = 200.0;
/// The most rows that an estimate judges at its usual margin.
const ESTIMATED_ROWS: f64 = 400.0;
/// With an agreement, about so many rows are judged in full, and this share of the work is left besides.
const TAUGHT: (f64, f64) = (500.0, 0.3);
/// A shortcut that leaves more of the time than this is not worth naming.
const MOST_TIME_LEFT: f64 = 0.7;

/// A way to spend less time on a job.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
#[non_exhaustive]
pub enum Shortcut {
    /// An [`Agreement`](crate::Agreement), if a head can learn the task.
    Agreement,
    /// [`Job::estimate`](crate::Job::estimate), if only the shares are wanted.
    Estimate,
    /// A `sample` of so many rows, for a trial.
    Sample(u64),
    /// This `max_state_tokens`.
    MaxStateTokens(usize),
}

/// The tokens that some rows take, as they are and if their states were cut.
#[derive(Clone, Copy, Default)]
pub(crate) struct Tokens {
    whole: usize,
    cut: usize,
}

impl Tokens {
    pub fn of(Request { state, questions, .. }: &Request) -> Self {
        let tokens = |value: &serde_json::Value| {
            value.as_str().map_or_else(|| value.to_string().len(), str::len) / BYTES_PER_TOKEN
        };
        let of_question = |it: &jet_core::Question| {
            PROMPT_TOKENS + tokens(it.instructions()) + 2 * it.keys().len()
        };
        let (state, asked) = (tokens(state), questions.values().map(of_question).sum::<usize>());
        Self { whole: state + asked, cut: state.min(SUGGESTED_STATE_TOKENS) + asked }
    }
}

/// Those that a workflow could take, and what its rows so far have been like.
#[derive(Default)]
pub(crate) struct Shortcuts {
    pub agreement: bool,
    pub estimate: bool,
    pub sample: bool,
    pub truncation: bool,
    pub seen: Tokens,
}

impl Shortcuts {
    pub fn add(&mut self, row: Tokens) {
        self.seen = Tokens { whole: self.seen.whole + row.whole, cut: self.seen.cut + row.cut };
    }

    /// Those that would help a job of so many rows, each with the share of its time that it would take.
    pub fn for_rows(&self, rows: f64) -> Vec<(Shortcut, f64)> {
        let sample = SUGGESTED_SAMPLE.min(rows / 10.0).ceil();
        let cut = self.seen.cut as f64 / self.seen.whole as f64;
        let all = [
            (self.agreement, Shortcut::Agreement, TAUGHT.0 / rows + TAUGHT.1),
            (self.truncation, Shortcut::MaxStateTokens(SUGGESTED_STATE_TOKENS), cut),
            (self.estimate, Shortcut::Estimate, ESTIMATED_ROWS / (rows + ESTIMATED_ROWS)),
            (self.sample, Shortcut::Sample(sample as u64), sample / rows),
        ];
        let helpful =
            all.into_iter().filter(|&(is_open, _, time)| is_open && time <= MOST_TIME_LEFT);
        helpful.map(|(_, shortcut, time)| (shortcut, time)).collect()
    }
}
