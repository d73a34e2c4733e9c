//! Joins the rendered texts, the model's chat markup and images into the tokens to score.

use std::ops::Range;
use std::sync::{Arc, LazyLock};

use serde_json::Value;
use tera::Context;

use super::prefix_cache::PrefixCache;
use super::render::{Rendered, Renderer};
use super::tokenizer::{Markup, PIECE_BYTES};
use super::writer::{PromptImage, Writer};
use super::{HiddenTask, Prompt, Task, Templates, Tokenizer, Tokens};
use crate::chat::{ChatTemplate, Frame};
use crate::hidden::Feature;
use crate::{Error, Question, Request, Scoring, failure};

/// A prompt is encoded again with this as its state, and the symbols that differ are the state's.
/// Learned profiles depend on it.
const STAND_IN_STATE: &str = "¤";

type Compile = Box<dyn FnOnce() -> Result<Renderer, Error> + Send>;

/// Turns requests into tasks for one model and one set of templates.
pub struct Encoder {
    renderer: Renderer,
    /// Most runs have no long list, and compiling templates slows every start.
    long_lists: Option<LazyLock<Result<Renderer, Error>, Compile>>,
    tokenizer: Arc<Tokenizer>,
    /// A frame's [markup](Frame::markup), cut at its special tokens.
    with_system: [Vec<Markup>; 3],
    without_system: [Vec<Markup>; 3],
    /// The reasoning block's end marker, and the markup from that marker to the answer.
    reasoning: Option<(String, Vec<Markup>)>,
    keeps_text: bool,
    context_size: usize,
}

impl Encoder {
    /// Fails as `Unsupported` if `reasoning` is asked of a chat template that has none.
    pub fn new(
        (templates, scoring): (&Templates, Scoring),
        chat: &ChatTemplate,
        tokenizer: Arc<Tokenizer>,
        reasoning: bool,
        keeps_text: bool,
    ) -> Result<Self, Error> {
        let split = |frame: &Frame| frame.markup().map(|text| tokenizer.split_markup(text));
        let frame = chat.frame(reasoning, true)?;
        let long_lists = templates.for_long_lists().filter(|_| scoring == Scoring::Auto);
        let compile = |it| Box::new(move || Renderer::new(&it, reasoning)) as Compile;
        Ok(Self {
            renderer: Renderer::new(templates, reasoning)?,
            long_lists: long_lists.map(compile).map(LazyLock::new),
            with_system: split(&frame),
            without_system: split(&chat.frame(reasoning, false)?),
            reasoning: frame.close_reasoning.map(|close| {
                let markup = format!("{}{}", close.end_marker, close.continuation);
                (close.end_marker, tokenizer.split_markup(&markup))
            }),
            tokenizer,
            keeps_text,
            context_size: usize::MAX,
        })
    }

    /// A long text that is far from fitting then fails as `ContextOverflow`, before it is tokenised
    /// whole. Callers still check the length of each task.
    #[must_use]
    pub fn for_context(self, context_size: usize) -> Self {
        Self { context_size, ..self }
    }

    /// The text that ends a reasoning block, if prompts open one.
    pub fn end_marker(&self) -> Option<&str> {
        self.reasoning.as_ref().map(|(marker, _)| marker.as_str())
    }

    /// Begins the tasks for the questions about one state.
    pub fn about<'a>(&'a self, state: &Value, images: &'a [PromptImage]) -> StateEncoder<'a> {
        self.worded_for(images.len(), state, images)
    }

    /// Like `about`, but the templates are told of `image_count` images.
    fn worded_for<'a>(
        &'a self,
        image_count: usize,
        state: &Value,
        images: &'a [PromptImage],
    ) -> StateEncoder<'a> {
        StateEncoder {
            encoder: self,
            state: Renderer::state(state, image_count),
            stand_in: if state.is_null() { Value::Null } else { STAND_IN_STATE.into() },
            images,
            cache: PrefixCache::new(&self.tokenizer),
            first: None,
            longest_counted: 0,
        }
    }

    /// The cells that a choice of many options would need with only its first two.
    pub fn cells_with_two_options(
        &self,
        request: &Request,
        question: &Question,
        images: &[PromptImage],
    ) -> Option<usize> {
        let Question::Choice { instructions, options } = question else { return None };
        let first_two = options.get_range(..2).filter(|_| options.len() > 2)?;
        let short = Question::choice(
            instructions.clone(),
            first_two.iter().map(|(key, it)| (key, it.clone())),
        );
        Some(self.about(&request.state, images).task(&short).ok()?.cells())
    }

    /// The task for a question about a stand-in state, worded as it is for a request with so many
    /// images, but without them.
    pub fn probe(&self, question: &Question, state: &str, images: usize) -> Result<Task, Error> {
        self.worded_for(images, &state.into(), &[]).task(question)
    }
}

/// Makes tasks about one state. They share the tokens that their prompts begin with.
pub struct StateEncoder<'a> {
    encoder: &'a Encoder,
    state: Context,
    stand_in: Value,
    images: &'a [PromptImage<'a>],
    cache: PrefixCache<'a>,
    /// The tail of the first prompt.
    first: Option<Tokens>,
    /// The bytes of the longest text that has been found not to be far too long.
    longest_counted: usize,
}

impl StateEncoder<'_> {
    pub fn task(&mut self, question: &Question) -> Result<Task, Error> {
        let Encoder { renderer, long_lists, .. } = self.encoder;
        let long_lists = long_lists.as_ref().filter(|_| question.is_long_list());
        let renderer = long_lists.map_or(Ok(renderer), |it| it.as_ref().map_err(Error::clone))?;
        self.encode(renderer.render(&self.state, question)?)
    }

    /// The task that reads these features. The encoder's templates must list no options.
    pub fn hidden_task(
        &mut self,
        question: &Question,
        features: Arc<[Feature]>,
    ) -> Result<HiddenTask, Error> {
        let Encoder { renderer, tokenizer, .. } = self.encoder;
        let mut task = self.encode(renderer.render_prompt(&self.state, question)?)?;
        let mut stand_in = self.encoder.worded_for(self.images.len(), &self.stand_in, &[]);
        let other = stand_in.encode(renderer.render_prompt(&stand_in.state, question)?)?;
        let state = differing(&task.prompt, &other.prompt);
        if features.iter().all(|feature| feature.pooling.is_of_state()) {
            let Prompt { head, tail, .. } = &mut task.prompt;
            let kept = state.end.saturating_sub(head.len());
            if let Some((text, _)) = &mut task.text {
                let unread = tokenizer.detokenize(&tail.to_vec()[kept..]);
                text.truncate(text.strip_suffix(&unread).map_or(text.len(), str::len));
            }
            tail.truncate(kept);
        }
        Ok(HiddenTask { task, state, features })
    }

    fn encode(&mut self, rendered: Rendered) -> Result<Task, Error> {
        self.refuse_far_too_long(&rendered)?;
        let (encoder, images) = (self.encoder, self.images);
        let mut writer = Writer::new(&mut self.cache);
        let [before_system, before_user, after_user] =
            if rendered.system.is_empty() { &encoder.without_system } else { &encoder.with_system };
        writer.markup(before_system);
        writer.text(&rendered.system);
        writer.markup(before_user);
        writer.images(images);
        writer.text(&rendered.user);
        writer.markup(after_user);
        let mut closing_cache = PrefixCache::new(&encoder.tokenizer);
        let mut closing = Writer::new(&mut closing_cache);
        let last = match &encoder.reasoning {
            None => &mut writer,
            Some((_, markup)) => {
                writer.end_segment();
                closing.markup(markup);
                &mut closing
            }
        };
        last.text(&rendered.reply);
        let candidates = last.end_with(rendered.candidates)?;
        writer.add_bos();
        if writer.tail.is_empty() {
            return Err(failure!(InvalidRequest, "the templates gave an empty prompt"));
        }
        let text = encoder.keeps_text.then_some((writer.whole, closing.whole));
        let first = self.first.get_or_insert_with(|| writer.tail.clone().into());
        let tail = Tokens::sharing(first, &writer.tail);
        let pictures = images.iter().map(|image| image.picture.clone()).collect();
        let prompt = Prompt { head: writer.head, tail, pictures };
        let is_long_list = rendered.is_long_list;
        Ok(Task { prompt, closing: closing.tail, candidates, is_long_list, text })
    }

    fn refuse_far_too_long(&mut self, texts: &Rendered) -> Result<(), Error> {
        // A text that nearly fits is tokenised whole, so that the error can give its exact length.
        let far = self.encoder.context_size.saturating_mul(2);
        for text in [&texts.system, &texts.user, &texts.reply].into_iter().chain(&texts.candidates)
        {
            // Questions repeat their state, which is counted once.
            if text.len() > far.max(self.longest_counted + PIECE_BYTES) {
                if self.encoder.tokenizer.exceeds(text, far) {
                    return Err(failure!(ContextOverflow, "the prompt is too long"));
                }
                self.longest_counted = text.len();
            }
        }
        Ok(())
    }
}

/// What is left of `prompt` without the start and the end that `other` has too, or else one symbol.
fn differing(prompt: &Prompt, other: &Prompt) -> Range<usize> {
    let [ours, theirs] = [prompt, other].map(|it| it.symbols().collect::<Vec<_>>());
    let start = ours.iter().zip(&theirs).take_while(|(a, b)| a == b).count().min(ours.len() - 1);
    let ends = ours[start + 1..].iter().rev().zip(theirs[start..].iter().rev());
    start..ours.len() - ends.take_while(|(a, b)| a == b).count()
}
