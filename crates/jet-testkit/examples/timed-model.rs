//! Writes one of the speed benchmark's generated models to standard output.

use std::{env, io};

use jet_testkit::LargeModel;

fn main() -> io::Result<()> {
    let model = env::args().nth(1).and_then(|name| LargeModel::timed(&name));
    model.ok_or(io::Error::other("usage: timed-model NAME"))?.write_bare(io::stdout().lock())
}
