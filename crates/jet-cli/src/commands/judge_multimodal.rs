//! `jet judge-multimodal`.

use crate::flags::ImageFlags;
use crate::judging::{self, JudgingFlags};
use crate::outcome::Outcome;

#[derive(clap::Args)]
pub struct Args {
    #[command(flatten)]
    judging: JudgingFlags,

    #[command(flatten)]
    images: ImageFlags,
}

pub fn run(args: Args) -> anyhow::Result<Outcome> {
    judging::run(&args.judging, Some(&args.images))
}
