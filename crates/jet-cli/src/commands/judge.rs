//! `jet judge`.

use jet_core::wire::Mode;

use crate::Outcome;
use crate::judging::{self, JudgingFlags};

#[derive(clap::Args)]
pub struct Args {
    #[command(flatten)]
    judging: JudgingFlags,
}

pub fn run(args: Args) -> anyhow::Result<Outcome> {
    judging::run(&args.judging, args.judging.engine.config(), Mode::Text)
}
