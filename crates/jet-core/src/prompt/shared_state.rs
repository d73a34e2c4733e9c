//! One state, and what its questions' prompts share while they are written.

use serde_json::Value;
use tera::Context;

use super::prefix_cache::PrefixCache;
use super::tokenizer::PIECE_BYTES;
use super::writer::{PromptImage, Written};
use super::{Prompt, Task, Tokenizer, Tokens};
use crate::{Error, failure};

pub(super) struct SharedState<'a> {
    pub state: &'a Value,
    /// What Tera templates see of the state, once they have needed it.
    pub variables: Option<Context>,
    pub images: &'a [PromptImage<'a>],
    /// How many images the templates are told of.
    pub image_count: usize,
    pub cache: PrefixCache<'a>,
    keeps_text: bool,
    context_size: usize,
    /// The tail of the first prompt.
    first: Option<Tokens>,
    /// The bytes of the longest text that has been found not to be far too long.
    longest_counted: usize,
}

impl<'a> SharedState<'a> {
    pub fn new(
        state: &'a Value,
        (images, image_count): (&'a [PromptImage], usize),
        (tokenizer, keeps_text, context_size): (&'a Tokenizer, bool, usize),
    ) -> Self {
        let (cache, (variables, first, longest_counted)) =
            (PrefixCache::new(tokenizer), Default::default());
        Self {
            state,
            variables,
            images,
            image_count,
            cache,
            keeps_text,
            context_size,
            first,
            longest_counted,
        }
    }

    /// A task that has only its prompt.
    pub fn task_of(&mut self, Written { head, tail, text }: Written) -> Result<Task, Error> {
        if tail.is_empty() {
            return Err(failure!(InvalidRequest, "the templates gave an empty prompt"));
        }
        let tail = Tokens::sharing(self.first.get_or_insert_with(|| tail.clone().into()), &tail);
        let pictures = self.images.iter().map(|image| image.picture.clone()).collect();
        let text = self.keeps_text.then_some((text, String::new()));
        Ok(Task { prompt: Prompt { head, tail, pictures }, text, ..Task::default() })
    }

    pub fn refuse_far_too_long<'t>(
        &mut self,
        texts: impl Iterator<Item = &'t String>,
    ) -> Result<(), Error> {
        // A text that nearly fits is tokenised whole, so that the error can give its exact length.
        let far = self.context_size.saturating_mul(2);
        for text in texts {
            // Questions repeat their state, which is counted once.
            if text.len() > far.max(self.longest_counted + PIECE_BYTES) {
                if self.cache.tokenizer.exceeds(text, far) {
                    return Err(failure!(ContextOverflow, "the prompt is too long"));
                }
                self.longest_counted = text.len();
            }
        }
        Ok(())
    }
}
