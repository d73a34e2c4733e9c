//! `jet judge-multimodal`.

use jet_core::wire::Mode;

use crate::Outcome;
use crate::flags::ImageFlags;
use crate::judging::{self, JudgingFlags};

/// The engine's default model reads text only.
const DEFAULT_MODEL: &str = "smolvlm-256m";

#[derive(clap::Args)]
pub struct Args {
    #[command(flatten)]
    judging: JudgingFlags,

    #[command(flatten)]
    images: ImageFlags,
}

pub fn run(args: Args) -> anyhow::Result<Outcome> {
    let mut config = args.images.apply(args.judging.engine.config()).vision(true);
    if !args.judging.engine.names_model() {
        config = config.model(DEFAULT_MODEL);
    }
    judging::run(&args.judging, config, Mode::Multimodal)
}
