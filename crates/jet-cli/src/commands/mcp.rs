//! `jet mcp`.

use std::io::{self, IsTerminal};
use std::path::PathBuf;

use jet_formats::Confinement;

use crate::flags::{EngineFlags, ImageFlags};
use crate::interrupt;
use crate::outcome::Outcome;

#[derive(clap::Args)]
pub struct Args {
    /// The only folders below which files are read
    #[arg(value_name = "FOLDER", default_value = ".")]
    folders: Vec<PathBuf>,

    #[command(flatten)]
    engine: EngineFlags,

    #[command(flatten)]
    images: ImageFlags,
}

pub fn run(args: Args) -> anyhow::Result<Outcome> {
    let folders = Confinement::new(&args.folders)?;
    let config = args.images.apply(args.engine.config()).vision(cfg!(feature = "vision"));
    if io::stdin().is_terminal() {
        tracing::info!("This is for an agent to start; it waits for messages on standard input");
    }
    let ended = jet_mcp::serve(config, folders).inspect_err(|cause| tracing::error!("{cause}"));
    interrupt::exit_at_once(ended.map_or(Outcome::Failure, |()| Outcome::Success))
}
