//! Groups of flags that several commands share.

mod choices;
mod engine;
mod images;
mod input;
mod labelled;
mod output;

use choices::one_of;
pub use engine::EngineFlags;
pub use images::ImageFlags;
pub use input::InputFlags;
pub use labelled::{LabelledFlags, read_example};
pub use output::OutputFlags;
