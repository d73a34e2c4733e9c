//! Shows a run's way through its rows: as a bar on a terminal, and otherwise as a line now and then.

use std::io::{self, IsTerminal};
use std::sync::mpsc::{self, RecvTimeoutError, Sender};
use std::sync::{Arc, Mutex, MutexGuard, PoisonError};
use std::thread::{self, JoinHandle};
use std::time::{Duration, Instant};

use indicatif::HumanDuration;
use jet_engine::Canceller;

use crate::forecast::{Forecast, Standing};
use crate::progress;

const TICK: Duration = Duration::from_millis(250);
const BAR_STEPS: u64 = 1 << 20;

/// Where a run ends: at the first of these that is known and reached.
#[derive(Clone, Copy, Default)]
pub struct Extent {
    pub bytes: Option<u64>,
    pub rows: Option<u64>,
}

/// It disappears when dropped.
pub struct Meter {
    position: Arc<Mutex<Position>>,
    started: Instant,
    /// The bytes that an earlier run had done.
    first_bytes: u64,
    ticker: Option<(Sender<()>, JoinHandle<()>)>,
}

#[derive(Default)]
struct Position {
    extent: Extent,
    rows: u64,
    bytes: u64,
    /// The channel whose windows show the way through a long row, and the bytes before its first.
    channel: Option<(Canceller, u64)>,
}

impl Meter {
    /// So many rows and bytes are done already.
    pub fn start(extent: Extent, rows: u64, bytes: u64) -> io::Result<Self> {
        let position = Arc::new(Mutex::new(Position { extent, rows, bytes, channel: None }));
        let (stop, stopped) = mpsc::channel();
        let (watched, started) = (position.clone(), Instant::now());
        let first = lock(&position).standing();
        let ticker = thread::Builder::new().name("progress".into()).spawn(move || {
            let (mut forecast, bar) =
                (Forecast::new(first), progress::rows(first.share.map(|_| BAR_STEPS)));
            let draw = |Standing { rows, share }| {
                bar.set_position((share.unwrap_or(0.0) * BAR_STEPS as f64) as u64);
                bar.set_prefix(format!("{rows} rows"));
                if share > first.share {
                    bar.set_message(format!(", {:#} left", HumanDuration(bar.eta())));
                }
            };
            draw(first);
            bar.reset_eta();
            while stopped.recv_timeout(TICK) == Err(RecvTimeoutError::Timeout) {
                let now = lock(&watched).standing();
                draw(now);
                let line = forecast.line(now, started.elapsed());
                line.filter(|_| !io::stderr().is_terminal()).inspect(|it| tracing::info!("{it}"));
            }
        })?;
        Ok(Self { position, started, first_bytes: bytes, ticker: Some((stop, ticker)) })
    }

    /// An open prompt must not be drawn over.
    pub fn hidden() -> Self {
        Self { position: Arc::default(), started: Instant::now(), first_bytes: 0, ticker: None }
    }

    pub fn follow(&self, channel: Canceller) {
        let mut position = lock(&self.position);
        position.channel = Some((channel, position.bytes));
    }

    pub fn show(&self, rows: u64, bytes: u64) {
        let mut position = lock(&self.position);
        (position.rows, position.bytes) = (rows, bytes);
    }

    /// After a run that its limit ended, says how long the rest would take.
    pub fn sum_up_trial(&self) {
        let Position { extent, rows, bytes, .. } = *lock(&self.position);
        let Some(length) = extent.bytes.filter(|_| extent.rows == Some(rows)) else { return };
        let times =
            length.saturating_sub(bytes) as f64 / bytes.saturating_sub(self.first_bytes) as f64;
        let rest = Duration::try_from_secs_f64(self.started.elapsed().as_secs_f64() * times);
        if let Some(rest) = rest.ok().filter(|rest| rest.as_secs() > 0) {
            tracing::info!(
                "Stopped at --limit {rows}; the rest would take about {}",
                HumanDuration(rest)
            );
        }
    }
}

impl Drop for Meter {
    fn drop(&mut self) {
        if let Some((stop, ticker)) = self.ticker.take() {
            drop(stop);
            let _ = ticker.join();
        }
    }
}

impl Position {
    fn standing(&self) -> Standing {
        let in_windows =
            self.channel.as_ref().map(|(it, before)| before + it.bytes_read_in_windows());
        let done = [self.bytes.max(in_windows.unwrap_or(0)), self.rows];
        let shares = done.into_iter().zip([self.extent.bytes, self.extent.rows]);
        let shares =
            shares.filter_map(|(done, all)| Some((done as f64 / all?.max(1) as f64).min(1.0)));
        Standing { rows: self.rows, share: shares.reduce(f64::max) }
    }
}

fn lock(position: &Mutex<Position>) -> MutexGuard<'_, Position> {
    position.lock().unwrap_or_else(PoisonError::into_inner)
}
