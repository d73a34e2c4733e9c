//! From a request to the tokens that the model reads.

mod encode;
mod labels;
mod readable;
mod render;
mod templates;
#[cfg(test)]
mod tests;
mod tokenizer;

pub use encode::{Candidate, Encoder, Prompt, PromptImage, Task};
pub use templates::Templates;
pub use tokenizer::{Special, Tokenizer, Vocabulary};
