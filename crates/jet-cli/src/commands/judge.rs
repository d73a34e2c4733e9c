//! `jet judge`.

use crate::judging::{self, JudgingFlags};
use crate::outcome::Outcome;

#[derive(clap::Args)]
pub struct Args {
    #[command(flatten)]
    judging: JudgingFlags,
}

pub fn run(args: Args) -> anyhow::Result<Outcome> {
    judging::run(&args.judging, None)
}
