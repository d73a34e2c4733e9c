//! From a request to the tokens that the model reads.

mod encode;
mod labels;
mod readable;
mod render;
mod splice;
mod tags;
mod task;
mod templates;
#[cfg(test)]
mod tests;
mod tokenizer;
mod tokens;
mod writer;

pub use encode::{Encoder, StateEncoder};
pub use tags::tag_questions;
pub use task::{Candidate, HiddenTask, Prompt, Task};
pub use templates::Templates;
pub use tokenizer::{Special, TOKENISING_STACK_BYTES, Tokenizer, Vocabulary};
pub use tokens::Tokens;
pub use writer::PromptImage;
