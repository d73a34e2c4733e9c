//! `jet serve`.

use std::net::{IpAddr, Ipv4Addr, SocketAddr, TcpListener};
use std::num::NonZeroU16;

use anyhow::anyhow;
use jet_core::Mention;
use jet_server::{Access, Ending, Options};
use jet_workflows::Engine;

use crate::flags::{EngineFlags, ImageFlags, api_key};
use crate::outcome::Outcome;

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
    let access = Access::new(args.host, api_key()?, args.allow_unauthenticated, args.allow_host)?;
    // Before the model, so that a taken port is not reported after a long download.
    let wanted = SocketAddr::new(args.host, args.port);
    let listener = TcpListener::bind(wanted).map_err(|cause| {
        anyhow!("cannot listen on {wanted} (--host and --port choose another): {cause}")
    })?;

    let mut config = args.images.apply(args.engine.config());
    config.vision = cfg!(feature = "vision") && !args.no_projector;
    let options = Options {
        access,
        max_queue: args.max_queue,
        image_limits: config.image_limits(),
        spelling: Mention::as_flag,
    };
    Ok(match jet_server::serve(listener, Engine::load(config)?, options)? {
        Ending::Finished => Outcome::Success,
        Ending::Interrupted => Outcome::Interrupted,
    })
}
