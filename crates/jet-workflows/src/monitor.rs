//! How a front end follows a workflow, and stops it.

use std::sync::{Arc, Mutex, MutexGuard, PoisonError};
use std::time::{Duration, Instant};

use jet_core::{Mention, Phrase, Spelling, failure};
use jet_engine::Canceller;
use jet_formats::{Notice, Notify};

use crate::error::Result;
use crate::shortcuts::{Shortcut, Shortcuts, Tokens};

/// Follows a workflow from any thread. Its clones follow the same one, so give each of several
/// workflows that run at once a monitor of its own.
#[derive(Clone)]
pub struct Monitor {
    pub(crate) notify: Notify,
    /// How settings are named in the errors that are written among the answers.
    #[doc(hidden)]
    pub spelling: Spelling,
    /// Runs each write of an answer, so that a progress bar can make way.
    #[doc(hidden)]
    pub around_write: fn(&mut dyn FnMut()),
    state: Arc<Mutex<State>>,
}

/// How far one pass over the rows has come. Learning makes several.
#[derive(Clone, Copy, Debug, PartialEq)]
#[non_exhaustive]
pub struct RowProgress {
    /// When the pass began.
    pub started: Instant,
    /// The rows that are done, those of a run that is being resumed included.
    pub rows: u64,
    /// Their share of all the work, if that is known.
    pub share: Option<f64>,
    /// The rows and the share that were done when the pass began.
    pub at_start: (u64, Option<f64>),
}

/// How a workflow over rows has ended.
#[derive(Clone, Copy, Debug, Default, PartialEq)]
#[non_exhaustive]
pub struct Summary {
    /// The rows that it wrote, kept or checked.
    pub rows: u64,
    /// The rows that this run got an answer for.
    pub judged: u64,
    /// The rows, or whole inputs, that failed.
    pub failed: u64,
    /// The documents, archives and images in a folder that could not be judged.
    pub unread_files: u64,
    /// If the job has a limit or a sample, about how long the rest would take.
    pub time_for_rest: Option<Duration>,
}

/// An amount of work, in bytes of input and in rows.
#[derive(Clone, Copy, Default)]
pub(crate) struct Amount<T = u64> {
    pub bytes: T,
    pub rows: T,
}

#[derive(Default)]
struct State {
    /// Present during a pass.
    started: Option<Instant>,
    /// A pass ends at the first of these that is known and reached.
    end: Amount<Option<u64>>,
    first: Amount,
    done: Amount,
    /// The length of the pass's inputs before the current one.
    earlier_bytes: u64,
    /// The channel whose windows show the way through a long row, and the bytes before its first.
    channel: Option<(Canceller, u64)>,
    /// The rows that the pass's sample was drawn from, or zero.
    sampled_from: u64,
    shortcuts: Shortcuts,
    is_cancelled: bool,
    on_abandon: Option<Arc<dyn Fn() + Send + Sync>>,
}

/// One pass of rows through the model, which a progress bar shows. It ends when this is dropped.
pub(crate) struct Pass(pub Monitor);

impl Default for Monitor {
    /// Logs notes and warnings through `tracing`.
    fn default() -> Self {
        Self::new(|notice| notice.log(Mention::as_field))
    }
}

impl Monitor {
    /// A monitor that gives each note and warning to `notify`.
    pub fn new(notify: impl Fn(Notice) + Send + Sync + 'static) -> Self {
        let (notify, state) = (Notify(Arc::new(notify)), Arc::default());
        Self { notify, spelling: Mention::as_field, around_write: |write| write(), state }
    }

    /// None unless rows are going through the model.
    pub fn progress(&self) -> Option<RowProgress> {
        let State { started, end, first, done, channel, .. } = &*self.lock();
        let share = |done: Amount| {
            let each = [(done.bytes, end.bytes), (done.rows, end.rows)].into_iter();
            let each = each.filter_map(|(done, all)| Some(done as f64 / all?.max(1) as f64));
            Some(each.reduce(f64::max)?.min(1.0))
        };
        let in_windows = channel.iter().map(|(it, before)| before + it.bytes_read_in_windows());
        let now = Amount { bytes: in_windows.fold(done.bytes, u64::max), ..*done };
        let at_start = (first.rows, share(*first));
        Some(RowProgress { started: (*started)?, rows: now.rows, share: share(now), at_start })
    }

    /// The ways to shorten the current pass, each with about the share of its time that it would take.
    pub fn shortcuts(&self) -> Vec<(Shortcut, f64)> {
        let rows = self.progress().and_then(|it| Some(it.rows as f64 / it.share?));
        rows.map_or_else(Vec::new, |rows| self.lock().shortcuts.for_rows(rows))
    }

    /// For the next pass, or else the current one.
    pub(crate) fn offer(&self, shortcuts: Shortcuts) {
        self.lock().shortcuts = shortcuts;
    }

    /// Has the workflow, and any later one, end with `ErrorCode::Cancelled`: after the model's current
    /// step, or else before it opens an input, loads a model or writes a profile. Returns whether any row had been submitted.
    pub fn cancel(&self) -> bool {
        let mut state = self.lock();
        state.is_cancelled = true;
        state.channel.as_ref().map(|(channel, _)| channel.cancel()).is_some()
    }

    /// For a process that is about to exit without waiting for the workflow: lets the row that is being
    /// written end, writes any statistics, and blocks all further output.
    #[doc(hidden)]
    pub fn abandon(&self) {
        let on_abandon = self.lock().on_abandon.take();
        on_abandon.into_iter().for_each(|call| call());
    }

    pub(crate) fn on_abandon(&self, call: impl Fn() + Send + Sync + 'static) {
        self.lock().on_abandon = Some(Arc::new(call));
    }

    pub(crate) fn note(&self, note: impl Into<Phrase>) {
        self.notify.note(note);
    }

    pub(crate) fn warn(&self, warning: impl Into<Phrase>) {
        self.notify.warn(warning);
    }

    /// `end` is all the work, as far as that is known, and `done` what an earlier run did of it.
    pub(crate) fn begin_pass(&self, end: Amount<Option<u64>>, done: Amount) -> Pass {
        let state = &mut *self.lock();
        (state.started, state.end, state.first, state.done) =
            (Some(Instant::now()), end, done, done);
        (state.earlier_bytes, state.sampled_from, state.channel) = (0, 0, None);
        Pass(self.clone())
    }

    pub(crate) fn check_cancelled(&self) -> Result<()> {
        if self.lock().is_cancelled { Err(failure!(Cancelled, "cancelled")) } else { Ok(()) }
    }

    /// Names the channel that the pass's rows now go through.
    pub(crate) fn follow(&self, channel: Canceller) {
        let mut state = self.lock();
        if state.is_cancelled {
            channel.cancel();
        }
        state.channel = Some((channel, state.done.bytes));
    }

    /// Notes that the pass's next input is a sample of so many rows.
    pub(crate) fn count_sampled_from(&self, rows: u64) {
        self.lock().sampled_from += rows;
    }

    /// Counts a row that ends so far into its input.
    pub(crate) fn count_row(&self, bytes: u64, tokens: Tokens) {
        let mut state = self.lock();
        state.shortcuts.add(tokens);
        state.done = Amount { bytes: state.earlier_bytes + bytes, rows: state.done.rows + 1 };
    }

    fn lock(&self) -> MutexGuard<'_, State> {
        self.state.lock().unwrap_or_else(PoisonError::into_inner)
    }
}

impl Pass {
    /// Goes on to the next input, after one of this length.
    pub fn end_input(&self, length: u64) {
        self.0.lock().earlier_bytes += length;
    }

    /// None unless its rows were a sample, or a limit has ended it.
    pub fn time_for_rest(&self) -> Option<Duration> {
        let State { started, end, first, done, sampled_from, .. } = *self.0.lock();
        let (all, first, done) = match sampled_from {
            0 => (end.bytes.filter(|_| end.rows == Some(done.rows))?, first.bytes, done.bytes),
            rows => (rows, first.rows, done.rows),
        };
        let times = all.saturating_sub(done) as f64 / done.saturating_sub(first) as f64;
        Duration::try_from_secs_f64(started?.elapsed().as_secs_f64() * times).ok()
    }
}

impl Drop for Pass {
    fn drop(&mut self) {
        let state = &mut *self.0.lock();
        (state.started, state.shortcuts) = Default::default();
    }
}

impl std::fmt::Debug for Monitor {
    fn fmt(&self, formatter: &mut std::fmt::Formatter<'_>) -> std::fmt::Result {
        self.progress().fmt(formatter)
    }
}
