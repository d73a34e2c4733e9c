//! Progress bars on standard error. They are drawn only on a terminal.

use std::sync::{LazyLock, Mutex, PoisonError};
use std::time::Duration;

use indicatif::{MultiProgress, ProgressBar, ProgressFinish, ProgressStyle};
use jet_engine::Progress;

static BARS: LazyLock<MultiProgress> = LazyLock::new(MultiProgress::new);

/// Runs `print` with the bars off the screen, so that its text is not drawn over.
pub fn suspend<T>(print: impl FnOnce() -> T) -> T {
    BARS.suspend(print)
}

/// A bar for work through rows: its position counts towards `total`, in any unit, its prefix says
/// how many rows are done, and its message how long is left.
/// With no total it is a spinner. It disappears when dropped.
pub fn rows(total: Option<u64>) -> ProgressBar {
    match total {
        Some(_) => bar(total, "{prefix} [{bar:30}] {percent}%{msg}"),
        None => bar(None, "{spinner} {prefix} ({elapsed})"),
    }
}

/// Shows the fetching and converting of a model, one task after another.
#[derive(Default)]
pub struct Downloads {
    current: Mutex<Option<(String, ProgressBar)>>,
}

impl Downloads {
    pub fn update(&self, Progress { task, done, total, .. }: Progress) {
        let mut current = self.current.lock().unwrap_or_else(PoisonError::into_inner);
        current.take_if(|(shown, _)| *shown != task);
        let (_, bar) = current.get_or_insert_with(|| (task.clone(), task_bar(&task, done, total)));
        bar.set_position(done);
        if total.is_some_and(|total| done >= total) {
            bar.finish_and_clear();
        }
    }
}

fn task_bar(task: &str, done: u64, total: Option<u64>) -> ProgressBar {
    if BARS.is_hidden() {
        // A log file still gets one line that explains the wait.
        tracing::info!("{task}");
    }
    let template = match total {
        Some(_) => "{msg} [{bar:30}] {bytes} of {total_bytes}, {eta} left",
        None => "{spinner} {msg} {bytes}",
    };
    let bar = bar(total, template).with_message(task.to_owned()).with_position(done);
    bar.reset_eta();
    bar
}

fn bar(total: Option<u64>, template: &str) -> ProgressBar {
    let style = ProgressStyle::with_template(template).expect("the templates are constants");
    let bar = BARS
        .add(total.map_or_else(ProgressBar::no_length, ProgressBar::new))
        .with_style(style.progress_chars("=> "))
        .with_finish(ProgressFinish::AndClear);
    if !bar.is_hidden() {
        bar.enable_steady_tick(Duration::from_millis(250));
    }
    bar
}
