//! Turns a question into the task that a chat model answers: the rendered texts, in its chat markup.

use std::sync::LazyLock;

use super::prefix_cache::PrefixCache;
use super::render::Renderer;
use super::shared_state::SharedState;
use super::tokenizer::Markup;
use super::writer::Writer;
use super::{Task, Templates, Tokenizer};
use crate::chat::{ChatTemplate, Frame};
use crate::{Error, Question, Scoring};

type Compile = Box<dyn FnOnce() -> Result<Renderer, Error> + Send>;

pub(super) struct ChatLayout {
    renderer: Renderer,
    /// Most runs have no long list, and compiling templates slows every start.
    long_lists: Option<LazyLock<Result<Renderer, Error>, Compile>>,
    /// A frame's [markup](Frame::markup), cut at its special tokens.
    with_system: [Vec<Markup>; 3],
    without_system: [Vec<Markup>; 3],
    /// The reasoning block's end marker, and the markup from that marker to the answer.
    pub reasoning: Option<(String, Vec<Markup>)>,
}

impl ChatLayout {
    pub fn new(
        (templates, scoring): (&Templates, Scoring),
        chat: &ChatTemplate,
        tokenizer: &Tokenizer,
        reasoning: bool,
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
        })
    }
}

impl SharedState<'_> {
    /// Without `has_options`, it has no candidates, and the templates are given none to list.
    pub(super) fn chat_task(
        &mut self,
        layout: &ChatLayout,
        question: &Question,
        has_options: bool,
    ) -> Result<Task, Error> {
        let ChatLayout { renderer, long_lists, with_system, without_system, reasoning } = layout;
        let state =
            self.variables.get_or_insert_with(|| Renderer::state(self.state, self.image_count));
        let texts = match long_lists.as_ref().filter(|_| question.is_long_list()) {
            _ if !has_options => renderer.render_prompt(state, question),
            Some(renderer) => renderer.as_ref().map_err(Error::clone)?.render(state, question),
            None => renderer.render(state, question),
        }?;
        let all = [&texts.system, &texts.user, &texts.reply].into_iter().chain(&texts.candidates);
        self.refuse_far_too_long(all)?;
        let mut closing_cache = PrefixCache::new(self.cache.tokenizer);
        let mut writer = Writer::new(&mut self.cache);
        let [before_system, before_user, after_user] =
            if texts.system.is_empty() { without_system } else { with_system };
        writer.markup(before_system);
        writer.text(&texts.system);
        writer.markup(before_user);
        writer.images(self.images);
        writer.text(&texts.user);
        writer.markup(after_user);
        let mut closing = Writer::new(&mut closing_cache);
        let last = match reasoning {
            None => &mut writer,
            Some((_, markup)) => {
                writer.end_segment();
                closing.markup(markup);
                &mut closing
            }
        };
        last.text(&texts.reply);
        let candidates = last.end_with(texts.candidates)?;
        writer.add_bos();
        let (written, closing) = (writer.finish(), closing.finish());
        let task = self.task_of(written)?;
        let text = task.text.map(|(prompt, _)| (prompt, closing.text));
        Ok(Task {
            closing: closing.tail,
            candidates,
            is_long_list: texts.is_long_list,
            text,
            ..task
        })
    }
}
