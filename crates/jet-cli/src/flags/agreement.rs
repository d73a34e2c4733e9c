//! The flags that let a head answer most of a large job.

use std::path::PathBuf;

use jet_workflows::Agreement;

#[derive(clap::Args)]
#[group(id = "heads")]
#[command(next_help_heading = "Large jobs")]
pub struct AgreementFlags {
    /// Fit a fast head to the model's answers for a sample, and let it answer the rows that it is sure
    /// of; with 95% confidence, at least this share of the answers are those of a full run
    #[arg(long, value_name = "P")]
    agreement: Option<f64>,

    /// Keep that head in this file, for --profile
    #[arg(long, value_name = "FILE", requires = "agreement")]
    save_profile: Option<PathBuf>,
}

impl AgreementFlags {
    pub fn agreement(self) -> Option<Agreement> {
        let mut agreement = Agreement::new(self.agreement?);
        agreement.save_profile = self.save_profile;
        Some(agreement)
    }
}
