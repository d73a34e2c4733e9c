//! Runs the HTTP server, and ends it without dropping a request that it accepted.

use std::io;
use std::sync::Arc;
use std::time::Duration;

use tokio::net::TcpListener;
use tokio::sync::oneshot;

use super::routes::{self, Server};
use crate::Outcome;

/// How long connections may stay open after the last answer. Without an end to it, a client that
/// sent half a header would keep the process alive.
const LAST_WRITES: Duration = Duration::from_secs(5);

pub async fn serve_until_signal(listener: TcpListener, server: Server) -> anyhow::Result<Outcome> {
    let mut signals = Signals::new()?;
    tracing::info!("listening on http://{}", listener.local_addr()?);
    let queue = Arc::clone(&server.queue);
    let (stop_accepting, stopped) = oneshot::channel::<()>();
    let serving = axum::serve(listener, routes::router(server)).with_graceful_shutdown(async {
        let _ = stopped.await;
    });
    let serving = tokio::spawn(serving.into_future());

    signals.next().await;
    drop(stop_accepting);
    tracing::info!("finishing accepted requests; interrupt again to drop them");
    let drained = async {
        queue.drained().await;
        tokio::time::sleep(LAST_WRITES).await;
    };
    tokio::select! {
        result = serving => result??,
        () = drained => {}
        () = signals.next() => return Ok(Outcome::Interrupted),
    }
    Ok(Outcome::Success)
}

/// Ctrl-C and a service manager's request to stop. A hang-up is left alone, so `nohup` works.
struct Signals {
    #[cfg(unix)]
    streams: (tokio::signal::unix::Signal, tokio::signal::unix::Signal),
    #[cfg(windows)]
    streams: (tokio::signal::windows::CtrlC, tokio::signal::windows::CtrlBreak),
}

impl Signals {
    #[cfg(unix)]
    fn new() -> io::Result<Self> {
        use tokio::signal::unix::{SignalKind, signal};
        Ok(Self { streams: (signal(SignalKind::interrupt())?, signal(SignalKind::terminate())?) })
    }

    #[cfg(windows)]
    fn new() -> io::Result<Self> {
        use tokio::signal::windows::{ctrl_break, ctrl_c};
        Ok(Self { streams: (ctrl_c()?, ctrl_break()?) })
    }

    async fn next(&mut self) {
        tokio::select! {
            _ = self.streams.0.recv() => {}
            _ = self.streams.1.recv() => {}
        }
    }
}
