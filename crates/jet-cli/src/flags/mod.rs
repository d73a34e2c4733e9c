//! Flags that several commands share. `engine` and `images` make an `EngineConfig`, and `reading` makes
//! a `Job` of that. `input` adds the file and its questions, and `labelled` joins them all.

mod agreement;
mod engine;
mod images;
mod input;
mod labelled;
mod question;
mod reading;
mod server;
mod values;

pub use agreement::AgreementFlags;
pub use engine::{EngineFlags, MODEL_RUN_FLAGS};
pub use images::ImageFlags;
pub use input::InputFlags;
pub use labelled::{AnswersFlag, LabelledFlags};
pub use question::QuestionFlags;
pub use reading::ReadingFlags;
pub use server::ServerFlag;
#[cfg(feature = "serve")]
pub use server::api_key;
pub use values::{one_of, probability};

#[derive(clap::Args)]
pub struct OverwriteFlag {
    /// Replace a file even if it is not Jet's own finished and unchanged output of the same kind
    #[arg(long, help_heading = "Output")]
    pub overwrite: bool,
}
