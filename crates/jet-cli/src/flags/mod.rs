//! Groups of flags that several commands share.

mod choices;
mod engine;
mod images;
mod input;
mod output;

use choices::one_of;
pub use engine::EngineFlags;
pub use images::ImageFlags;
pub use input::InputFlags;
pub use output::OutputFlags;
