//! The flag of every command that writes a file.

use std::path::PathBuf;

use jet_formats::{Outputs, Replacing};

#[derive(clap::Args)]
pub struct OverwriteFlag {
    /// Replace a file even if it is not Jet's own finished and unchanged output of the same kind
    #[arg(long, help_heading = "Output")]
    pub overwrite: bool,
}

impl OverwriteFlag {
    /// For a run that reads these files, and at most `limit` rows.
    pub fn outputs(&self, files_read: Vec<PathBuf>, limit: Option<u64>) -> Outputs {
        Outputs::new(files_read, Replacing { overwrite: self.overwrite, limit })
    }
}
