//! What to say of a run's progress where there is no terminal to draw on, and of a long run's shortcuts.

use std::time::Duration;

use indicatif::HumanDuration;
use jet_workflows::Shortcut;

/// The pace is too uncertain before this, and a run that is over by then needs no word.
const FIRST_LINE: Duration = Duration::from_secs(5);
/// Lines are this far apart, or a tenth of the run so far. A shorter wait is not announced.
const INTERVAL: Duration = Duration::from_secs(30);
/// A run that will take longer is told of its shortcuts.
const LONG_RUN: Duration = Duration::from_secs(600);

/// How far a run has come.
#[derive(Clone, Copy, Debug, Default, PartialEq)]
pub struct Standing {
    pub rows: u64,
    /// Of all the work, if that is known.
    pub share: Option<f64>,
}

pub struct Forecast {
    first: Standing,
    latest: Standing,
    /// Answers come a batch at a time, so the pace is taken up to the last of them.
    latest_at: Duration,
    /// What the last line said, and when.
    said: Option<(Standing, Duration)>,
    has_advised: bool,
}

impl Forecast {
    /// A resumed run does not start from nothing.
    pub fn new(first: Standing) -> Self {
        Self { first, latest: first, latest_at: Duration::ZERO, said: None, has_advised: false }
    }

    /// The line that is due at this time since the start, if one is.
    pub fn line(&mut self, now: Standing, elapsed: Duration) -> Option<String> {
        if now != self.latest {
            (self.latest, self.latest_at) = (now, elapsed);
        }
        let left = self.time_left().map(|left| left.saturating_sub(elapsed - self.latest_at));
        let is_due = match self.said {
            None if left.is_some_and(|left| left >= INTERVAL) => elapsed >= FIRST_LINE,
            None => now != self.first && elapsed >= INTERVAL,
            Some((said, at)) => now != said && elapsed >= at + INTERVAL.max(at / 10),
        };
        self.said = is_due.then_some((now, elapsed)).or(self.said);
        let (rows, left) = (now.rows, left.map(|it| HumanDuration(it.max(Duration::from_secs(1)))));
        is_due.then(|| match now.share.map(|share| 100.0 * share).zip(left) {
            Some((percent, left)) => format!("{rows} rows done ({percent:.0}%), about {left} left"),
            None => format!("{rows} rows done in {}", HumanDuration(elapsed)),
        })
    }

    /// Names those that would help, once it is known that the run is long. `line` must have seen the
    /// latest standing. Each comes with the share of the time that it would take.
    pub fn advice(
        &mut self,
        elapsed: Duration,
        shortcuts: impl FnOnce() -> Vec<(Shortcut, f64)>,
    ) -> Option<String> {
        let whole = self.latest_at + self.time_left()?;
        // The first batch also pays for reading the model from disk, and a batch's rows come one by one.
        let is_settled = self.latest_at >= FIRST_LINE && elapsed > self.latest_at;
        if self.has_advised || !is_settled || whole <= LONG_RUN {
            return None;
        }
        self.has_advised = true;
        let line = |(shortcut, share): (Shortcut, f64)| {
            let (name, condition) = match shortcut {
                Shortcut::Agreement => ("--agreement 0.95".into(), "if a head can learn the task"),
                Shortcut::Estimate => ("jet estimate".into(), "for only the share of each answer"),
                Shortcut::Sample(rows) => (format!("--sample {rows}"), "for a trial"),
                Shortcut::MaxStateTokens(it) => {
                    (format!("--max-state-tokens {it}"), "reading only the ends of long rows")
                }
                _ => return None,
            };
            Some(format!("\n  {name}: about {}, {condition}", HumanDuration(whole.mul_f64(share))))
        };
        let lines: String = shortcuts().into_iter().filter_map(line).collect();
        (!lines.is_empty()).then(|| {
            format!("This run takes about {}. These would be quicker:{lines}", HumanDuration(whole))
        })
    }

    fn time_left(&self) -> Option<Duration> {
        let (first, latest) = self.first.share.zip(self.latest.share)?;
        let seconds = self.latest_at.as_secs_f64() * (1.0 - latest) / (latest - first);
        Duration::try_from_secs_f64(seconds).ok()
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    /// The lines of a run that answers 32 rows every 8 seconds, by their second.
    fn lines(first: u64, last: u64, is_known: bool) -> Vec<(u64, String)> {
        let standing = |rows| Standing { rows, share: is_known.then(|| rows as f64 / last as f64) };
        let mut forecast = Forecast::new(standing(first));
        let line = |second: u64| {
            let now = standing(first + second / 8 * 32);
            Some((second, forecast.line(now, Duration::from_secs(second))?))
        };
        (0..(last - first) / 4).filter_map(line).collect()
    }

    #[test]
    fn a_long_run_is_forecast_after_its_first_batch_and_then_reports_less_and_less_often() {
        let long = lines(0, 14_400, true);
        assert_eq!(long[0], (8, "32 rows done (0%), about 60 minutes left".into()));
        assert_eq!(long[1].0, 38);
        assert!((30..45).contains(&long.len()), "{}", long.len());
        let resumed = lines(12_000, 14_400, true);
        assert_eq!(resumed[0].1, "12032 rows done (84%), about 10 minutes left");
    }

    #[test]
    fn shortcuts_are_named_once_and_only_for_a_run_of_over_ten_minutes() {
        let advice = |last: u64| {
            let mut forecast = Forecast::new(Standing { rows: 0, share: Some(0.0) });
            let at = |second: u64| {
                let (rows, elapsed) = (second / 8 * 32, Duration::from_secs(second));
                forecast.line(Standing { rows, share: Some(rows as f64 / last as f64) }, elapsed);
                forecast.advice(elapsed, || vec![(Shortcut::Agreement, 0.25)])
            };
            (0..last / 4).filter_map(at).collect::<Vec<_>>()
        };
        let expected = "This run takes about 60 minutes. These would be quicker:\n  \
                        --agreement 0.95: about 15 minutes, if a head can learn the task";
        assert_eq!(advice(14_400), [expected]);
        assert!(advice(2300).is_empty());
    }

    #[test]
    fn a_short_run_and_an_idle_stream_say_nothing() {
        assert_eq!(lines(0, 96, true), []);
        assert_eq!(lines(0, 200, false), [(30, "96 rows done in 30 seconds".into())]);
        let mut idle = Forecast::new(Standing::default());
        assert_eq!(idle.line(Standing::default(), Duration::from_secs(900)), None);
    }
}
