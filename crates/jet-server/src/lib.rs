//! Jet's engine behind the System One HTTP API. This crate is internal: people use `jet serve`.
//!
//! A request is checked by `access`, received whole by `uploads`, and admitted by `queue`. On a
//! thread of `parser_pool` it is decompressed and parsed by `request`. It then has a channel of its
//! own to the engine, and dropping its handler cancels that channel.

mod access;
mod assets;
mod body;
mod error;
mod image_parts;
mod multipart;
mod parser_pool;
mod queue;
mod request;
mod routes;
mod shutdown;
mod uploads;

use std::io;
use std::net::TcpListener;

pub use access::Access;
use jet_core::prompt::TOKENISING_STACK_BYTES;
use jet_engine::Engine;
pub use routes::Options;
use routes::Server;
pub use shutdown::Ending;

/// Answers requests until Ctrl-C or a request to terminate.
pub fn serve(listener: TcpListener, engine: Engine, options: Options) -> io::Result<Ending> {
    let runtime = tokio::runtime::Builder::new_current_thread()
        .max_blocking_threads(parser_pool::THREADS)
        .thread_stack_size(TOKENISING_STACK_BYTES)
        .enable_all()
        .build()?;
    runtime.block_on(async {
        listener.set_nonblocking(true)?;
        let listener = tokio::net::TcpListener::from_std(listener)?;
        shutdown::serve_until_signal(listener, Server::new(engine, options)).await
    })
}
