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
    let first_signal = stop_signal()?;
    tracing::info!("listening on http://{}", listener.local_addr()?);
    let server = Arc::new(server);
    let (stop_accepting, stopped) = oneshot::channel::<()>();
    let serving =
        axum::serve(listener, routes::router(server.clone())).with_graceful_shutdown(async {
            let _ = stopped.await;
        });
    let serving = tokio::spawn(serving.into_future());

    first_signal.await;
    let second_signal = stop_signal()?;
    drop(stop_accepting);
    tracing::info!("finishing accepted requests; interrupt again to drop them");
    let drained = async {
        tokio::time::sleep(LAST_UPLOADS).await;
        server.uploads.close();
        server.queue.drained().await;
        tokio::time::sleep(LAST_WRITES).await;
    };
    tokio::select! {
        result = serving => result??,
        () = drained => {}
        () = second_signal => return Ok(Ending::Interrupted),
    }
    Ok(Ending::Finished)
}

/// The next Ctrl-C or request to terminate after this call. A hang-up is left alone, so `nohup`
/// works.
fn stop_signal() -> io::Result<impl Future<Output = ()>> {
    #[cfg(unix)]
    let (mut interrupt, mut terminate) = {
        use tokio::signal::unix::{SignalKind, signal};
        (signal(SignalKind::interrupt())?, signal(SignalKind::terminate())?)
    };
    #[cfg(windows)]
    let (mut interrupt, mut terminate) =
        (tokio::signal::windows::ctrl_c()?, tokio::signal::windows::ctrl_break()?);
    Ok(async move {
        tokio::select! {
            _ = interrupt.recv() => {}
            _ = terminate.recv() => {}
        }
    })
}
