//! Writes the speed benchmark's mixture-of-experts model to standard output.

use std::io;

fn main() -> io::Result<()> {
    jet_testkit::write_large_experts(io::stdout().lock())
}
