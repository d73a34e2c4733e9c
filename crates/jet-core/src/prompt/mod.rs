//! From a request to the tokens that the model reads.

mod templates;

pub use templates::Templates;
