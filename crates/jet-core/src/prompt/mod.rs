//! From a request to the tokens that the model reads.
//!
//! Tera templates render each question as text, which goes into the slots of the model's chat
//! markup and becomes a [`Task`] of tokens. A long state is tokenised once, and its tasks share
//! those tokens. A decision model's own template takes the place of the Tera ones and of the markup.
//! Users' text is never parsed for control tokens or as a template.

mod chat_layout;
mod decision;
mod decision_template;
mod encode;
mod labels;
mod prefix_cache;
pub(crate) mod readable;
mod render;
mod shared_state;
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
pub(crate) use task::Scores;
pub use task::{Candidate, HiddenTask, Prompt, Readout, Task};
pub use templates::Templates;
pub use tokenizer::{Special, TOKENISING_STACK_BYTES, Tokenizer, Vocabulary};
pub use tokens::Tokens;
pub use writer::PromptImage;
