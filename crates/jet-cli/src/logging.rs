//! Notes and warnings on standard error.

use std::fmt;
use std::io::{self, IsTerminal, Write};

use tracing::{Event, Level, Subscriber};
use tracing_subscriber::fmt::format::Writer;
use tracing_subscriber::fmt::{FmtContext, FormatEvent, FormatFields};
use tracing_subscriber::registry::LookupSpan;

/// Jet's notes are logged at info level and above. llama.cpp's are at debug level.
/// A quiet command keeps its notes for a terminal.
pub fn init(verbose: bool, is_quiet: bool) {
    let usual = if is_quiet && !io::stderr().is_terminal() { Level::WARN } else { Level::INFO };
    tracing_subscriber::fmt()
        .with_max_level(if verbose { Level::DEBUG } else { usual })
        .log_internal_errors(false)
        .with_writer(|| AboveProgress)
        .event_format(Plain)
        .init();
}

/// One line an event, worded as command-line tools do: no time and no module path.
struct Plain;

impl<S, N> FormatEvent<S, N> for Plain
where
    S: Subscriber + for<'a> LookupSpan<'a>,
    N: for<'a> FormatFields<'a> + 'static,
{
    fn format_event(
        &self,
        context: &FmtContext<'_, S, N>,
        mut writer: Writer<'_>,
        event: &Event<'_>,
    ) -> fmt::Result {
        match *event.metadata().level() {
            Level::ERROR => write!(writer, "error: ")?,
            Level::WARN => write!(writer, "warning: ")?,
            Level::INFO => {}
            _ => write!(writer, "{}: ", event.metadata().target())?,
        }
        context.format_fields(writer.by_ref(), event)?;
        writeln!(writer)
    }
}

/// Standard error, with any progress bar lifted out of the way.
struct AboveProgress;

impl Write for AboveProgress {
    fn write(&mut self, bytes: &[u8]) -> io::Result<usize> {
        crate::progress::suspend(|| io::stderr().write_all(bytes))?;
        Ok(bytes.len())
    }

    fn flush(&mut self) -> io::Result<()> {
        io::stderr().flush()
    }
}
