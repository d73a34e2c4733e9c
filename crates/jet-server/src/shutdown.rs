//! Runs the HTTP server, and ends it without dropping a request that it accepted.

use std::io;
use std::sync::Arc;
use std::time::Duration;

use tokio::net::TcpListener;
use tokio::sync::oneshot;

use crate::routes::{self, Server};

/// How long connections may stay open after the last answer. Without an end to it, a client that
/// sent half a header would keep the process alive.
const LAST_WRITES: Duration = Duration::from_secs(5);

/// How long a body that is on its way may still take.
const LAST_UPLOADS: Duration = Duration::from_secs(2);

/// How a server ended.
#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub enum Ending {
    /// It answered all that it had accepted.
    Finished,
    /// A second signal cut that short.
    Interrupted,
}

pub async fn serve_until_signal(listener: TcpListener, server: Server) -> io::Result<Ending> {
    let mut signals = Signals::new()?;
    tracing::info!("listening on http://{}", listener.local_addr()?);
    let server = Arc::new(server);
    let (stop_accepting, stopped) = oneshot::channel::<()>();
    let serving =
        axum::serve(listener, routes::router(server.clone())).with_graceful_shutdown(async {
            let _ = stopped.await;
        });
    let serving = tokio::spawn(serving.into_future());

    signals.next().await;
    drop(stop_accepting);
    tracing::info!("finishing accepted requests; interrupt again to drop them");
    let drained = async {
        tokio::time::sleep(LAST_UPLOADS).await;
        server.uploads.close();
        server.places.drained().await;
        tokio::time::sleep(LAST_WRITES).await;
    };
    tokio::select! {
        result = serving => result??,
        () = drained => {}
        () = signals.next() => return Ok(Ending::Interrupted),
    }
    Ok(Ending::Finished)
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
