//! `jet pull`: puts a model in the cache, unless another program has it, and prints where it is.

use std::io::{self, Write};

use jet_models::{DEFAULT_MODEL, ModelSpec, Store};

use crate::outcome::Outcome;
use crate::progress::download_bars;

#[derive(clap::Args)]
pub struct Args {
    /// A name from `jet models` as NAME[:QUANT], a hub repository as OWNER/REPO[:QUANT], or
    /// ollama:NAME[:TAG]
    #[arg(env = "JET_MODEL", hide_env_values = true, default_value = DEFAULT_MODEL)]
    model: String,

    /// Do not download the projector, which only images need
    #[arg(long)]
    no_projector: bool,
}

pub fn run(args: Args) -> anyhow::Result<Outcome> {
    let spec = ModelSpec::parse(&args.model)?;
    let files = Store::from_env()?.pull(&spec, !args.no_projector, &download_bars())?;
    for path in std::iter::once(files.model).chain(files.projector) {
        writeln!(io::stdout(), "{}", path.display())?;
    }
    Ok(Outcome::Success)
}
