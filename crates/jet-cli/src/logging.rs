//! Notes and warnings on standard error.

use std::io::{self, IsTerminal, Write};

use tracing::level_filters::LevelFilter;
use tracing::{Event, Level, Subscriber};
use tracing_subscriber::fmt::format::{DefaultFields, FormatFields, Writer};
use tracing_subscriber::layer::{Context, Layer, SubscriberExt};
use tracing_subscriber::util::SubscriberInitExt;

/// Jet's notes are logged at info level and above. llama.cpp's are at debug level.
/// A quiet command keeps its notes for a terminal.
pub fn init(verbose: bool, is_quiet: bool) {
    let usual = if is_quiet && !io::stderr().is_terminal() { Level::WARN } else { Level::INFO };
    let level = if verbose { Level::DEBUG } else { usual };
    tracing_subscriber::registry().with(Plain).with(LevelFilter::from(level)).init();
}

/// One line an event, above any progress bar, and as command-line tools word it: with no time.
struct Plain;

impl<S: Subscriber> Layer<S> for Plain {
    fn on_event(&self, event: &Event<'_>, _: Context<'_, S>) {
        let mut line = match *event.metadata().level() {
            Level::ERROR => "error: ".into(),
            Level::WARN => "warning: ".into(),
            Level::INFO => String::new(),
            _ => format!("{}: ", event.metadata().target()),
        };
        let _ = DefaultFields::new().format_fields(Writer::new(&mut line), event);
        let _ = crate::progress::suspend(|| io::stderr().write_all((line + "\n").as_bytes()));
    }
}
