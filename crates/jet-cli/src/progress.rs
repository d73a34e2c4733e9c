//! Progress on standard error. Bars are drawn only on a terminal.

use std::io::{self, IsTerminal};
use std::sync::mpsc::{self, Receiver, RecvTimeoutError};
use std::sync::{LazyLock, Mutex, PoisonError};
use std::thread;
use std::time::{Duration, Instant};

use indicatif::{HumanDuration, MultiProgress, ProgressBar, ProgressFinish, ProgressStyle};
use jet_workflows::{Job, Monitor, Progress, RowProgress, Summary};

use crate::forecast::{Forecast, Standing};

const TICK: Duration = Duration::from_millis(250);
const BAR_STEPS: f64 = 1e6;

static BARS: LazyLock<MultiProgress> = LazyLock::new(MultiProgress::new);

/// Runs `print` with the bars off the screen, so that its text is not drawn over.
pub fn suspend<T>(print: impl FnOnce() -> T) -> T {
    BARS.suspend(print)
}

/// After a run on only some of the rows, says how long the rest would take.
pub fn sum_up_trial(Summary { time_for_rest, .. }: Summary, job: &Job) {
    let stopped = job.limit.map(|rows| format!("Stopped at --limit {rows}"));
    let done = stopped.or(job.sample.map(|rows| format!("That was --sample {rows}")));
    if let Some((rest, done)) = time_for_rest.filter(|it| it.as_secs() > 0).zip(done) {
        tracing::info!("{done}; the rest would take about {}", HumanDuration(rest));
    }
}

/// Does the `work`, and meanwhile shows each pass over its rows, if `is_shown`: as a bar on a terminal,
/// and otherwise as a line now and then.
pub fn with_row_bar<T>(monitor: &Monitor, is_shown: bool, work: impl FnOnce() -> T) -> T {
    thread::scope(|scope| {
        let (_working, ended) = mpsc::channel();
        if is_shown {
            scope.spawn(move || show_rows(monitor, &ended));
        }
        work()
    })
}

fn show_rows(monitor: &Monitor, ended: &Receiver<()>) {
    let mut shown = None::<(Instant, _, _)>;
    while ended.recv_timeout(TICK) == Err(RecvTimeoutError::Timeout) {
        let now = monitor.progress();
        shown.take_if(|(pass, ..)| Some(*pass) != now.map(|it| it.started));
        let Some(RowProgress { started, rows, share, at_start, .. }) = now else { continue };
        let first = Standing { rows: at_start.0, share: at_start.1 };
        let (_, bar, forecast) =
            shown.get_or_insert_with(|| (started, rows_bar(first), Forecast::new(first)));
        bar.set_position((share.unwrap_or(0.0) * BAR_STEPS) as u64);
        bar.set_prefix(format!("{rows} rows"));
        if share > first.share {
            bar.set_message(format!(", {:#} left", HumanDuration(bar.eta())));
        }
        let line = forecast.line(Standing { rows, share }, started.elapsed());
        line.filter(|_| !io::stderr().is_terminal()).inspect(|it| tracing::info!("{it}"));
        forecast
            .advice(started.elapsed(), || monitor.shortcuts())
            .inspect(|it| tracing::info!("{it}"));
    }
}

fn rows_bar(Standing { share, .. }: Standing) -> ProgressBar {
    let Some(share) = share else { return bar(None, "{spinner} {prefix} ({elapsed})") };
    let bar = bar(Some(BAR_STEPS as u64), "{prefix} [{bar:30}] {percent}%{msg}");
    bar.set_position((share * BAR_STEPS) as u64);
    bar.reset_eta();
    bar
}

/// A listener that shows the fetching and converting of a model, one task after another.
pub fn download_bars() -> impl Fn(Progress) + Send + Sync {
    let current = Mutex::new(None::<(String, ProgressBar)>);
    move |Progress { task, done, total, .. }| {
        let mut current = current.lock().unwrap_or_else(PoisonError::into_inner);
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
        bar.enable_steady_tick(TICK);
    }
    bar
}
