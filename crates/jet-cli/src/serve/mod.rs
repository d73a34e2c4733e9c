//! `jet serve`: the engine behind the System One HTTP API.
//!
//! A request passes `access`, takes a place in the `queue`, is read by `body` and `request`, and
//! then waits for the worker. The worker is the main thread, so a fault in it ends the process
//! instead of leaving a server that accepts requests and never answers.

mod access;
mod assets;
mod body;
mod multipart;
mod queue;
mod refusal;
mod request;
mod routes;
mod shutdown;

use std::net::{IpAddr, Ipv4Addr, SocketAddr, TcpListener};
use std::num::NonZeroU16;
use std::sync::Arc;
use std::thread;

use anyhow::Context;
use jet_engine::{Engine, internal};

use crate::Outcome;
use crate::flags::{EngineFlags, ImageFlags};
use crate::input::image_limits;
use access::Access;
use queue::Queue;
use request::RequestReader;
use routes::Server;

/// Threads that decompress, parse and tokenise. Each may hold a decoded image, so they are few.
const READER_THREADS: usize = 2;
/// As much as the main thread has: tokenisers recurse.
const READER_STACK_BYTES: usize = 8 << 20;

#[derive(clap::Args)]
pub struct Args {
    /// IP address to listen on; any but loopback needs an API key in JET_API_KEY
    #[arg(long, value_name = "ADDRESS", default_value = "127.0.0.1", value_parser = address)]
    #[arg(help_heading = "Server")]
    host: IpAddr,

    /// Port to listen on; 0 picks a free one
    #[arg(long, value_name = "N", default_value_t = 8080, help_heading = "Server")]
    port: u16,

    /// Listen beyond loopback with no API key, open to anyone who can reach the port
    #[arg(long, help_heading = "Server")]
    allow_unauthenticated: bool,

    /// On loopback, also accept this name in Host and Origin headers, as a proxy may send it
    #[arg(long, value_name = "NAME", help_heading = "Server")]
    allow_host: Vec<String>,

    /// Most requests in progress at once; further ones get status 429
    #[arg(long, value_name = "N", default_value = "64", help_heading = "Server")]
    max_queue: NonZeroU16,

    /// Serve text only, without downloading or loading the model's image projector
    #[arg(long, conflicts_with = "mmproj_path", help_heading = "Server")]
    no_projector: bool,

    #[command(flatten)]
    engine: EngineFlags,

    #[command(flatten)]
    images: ImageFlags,
}

fn address(text: &str) -> Result<IpAddr, &'static str> {
    if text.eq_ignore_ascii_case("localhost") {
        return Ok(Ipv4Addr::LOCALHOST.into());
    }
    text.parse().map_err(|_| "expected localhost or an IP address, such as 127.0.0.1 or 0.0.0.0")
}

pub fn run(args: Args) -> anyhow::Result<Outcome> {
    let key = access::key_from_environment()?;
    let access = Access::new(args.host, key, args.allow_unauthenticated, args.allow_host)?;
    // Before the model, so that a taken port is not reported after a long download.
    let wanted = SocketAddr::new(args.host, args.port);
    let listener = TcpListener::bind(wanted)
        .with_context(|| format!("cannot listen on {wanted} (--host and --port choose another)"))?;

    let mut config = args.images.apply(args.engine.config());
    config.vision = cfg!(feature = "vision") && !args.no_projector;
    let limits = image_limits(&config);
    let mut engine = Engine::load(config)?;
    let queue = Arc::new(Queue::new(args.max_queue));
    let reader = RequestReader::new(internal::preparer(&engine), limits);
    let server = Server::new(access, reader, Arc::clone(&queue), engine.model_id());

    let http = thread::spawn({
        let closer = queue.close_on_drop();
        move || {
            let outcome = serve_http(listener, server);
            drop(closer);
            outcome
        }
    });
    queue.work(&mut engine);
    http.join().unwrap_or_else(|panic| std::panic::resume_unwind(panic))
}

fn serve_http(listener: TcpListener, server: Server) -> anyhow::Result<Outcome> {
    let runtime = tokio::runtime::Builder::new_current_thread()
        .max_blocking_threads(READER_THREADS)
        .thread_stack_size(READER_STACK_BYTES)
        .enable_all()
        .build()?;
    runtime.block_on(async {
        listener.set_nonblocking(true)?;
        let listener = tokio::net::TcpListener::from_std(listener)?;
        shutdown::serve_until_signal(listener, server).await
    })
}
