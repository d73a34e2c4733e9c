//! Groups of flags that several commands share.

mod choices;
mod engine;
mod images;
mod input;
mod labelled;
mod open_question;
mod output;
mod overwrite;
mod question;
mod reading;
mod weight;

use choices::one_of;
pub use engine::{EngineFlags, MODEL_RUN_FLAGS};
pub use images::ImageFlags;
pub use input::InputFlags;
pub use labelled::{LabelledFlags, how_to_label, read_example};
pub use output::OutputFlags;
pub use overwrite::OverwriteFlag;
pub use question::QuestionFlags;
pub use reading::{QUESTION_ID, ReadingFlags};
pub use weight::weight;
