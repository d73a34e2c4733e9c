//! The bodies of the fuzz targets.
//!
//! Each takes any bytes, panics if Jet breaks a promise, and returns whether Jet accepted some of
//! the input. `scripts/fuzz` runs them under libFuzzer.

mod importer;
mod profiles;
mod rows;

pub use importer::importer;
pub use profiles::profiles;
pub use rows::{requests, tables};
