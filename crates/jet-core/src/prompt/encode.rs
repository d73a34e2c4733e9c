//! Makes the tasks of a request's questions, in the layout of a chat model or of a decision model.

use std::ops::Range;
use std::sync::Arc;

use serde_json::Value;

use super::chat_layout::ChatLayout;
use super::decision::DecisionLayout;
use super::shared_state::SharedState;
use super::writer::PromptImage;
use super::{HiddenTask, Prompt, Task, Templates, Tokenizer};
use crate::chat::ChatTemplate;
use crate::decision::DecisionModel;
use crate::hidden::Feature;
use crate::{Error, Question, Request, Scoring};

/// A prompt is encoded again with this as its state, and the symbols that differ are the state's.
/// Learned profiles depend on it.
const STAND_IN_STATE: &str = "¤";

/// Turns requests into tasks for one model and one set of templates.
pub struct Encoder {
    layout: Layout,
    tokenizer: Arc<Tokenizer>,
    keeps_text: bool,
    context_size: usize,
}

enum Layout {
    Chat(Box<ChatLayout>),
    Decision(Box<DecisionLayout>),
}

impl Encoder {
    /// Fails as `Unsupported` if `reasoning` is asked of a chat template that has none.
    pub fn new(
        templates: (&Templates, Scoring),
        chat: &ChatTemplate,
        tokenizer: Arc<Tokenizer>,
        reasoning: bool,
        keeps_text: bool,
    ) -> Result<Self, Error> {
        let layout = Layout::Chat(ChatLayout::new(templates, chat, &tokenizer, reasoning)?.into());
        Ok(Self { layout, tokenizer, keeps_text, context_size: usize::MAX })
    }

    /// Tries the model's template on each type of question, so that a fault shows at the start.
    pub fn for_decisions(
        model: &DecisionModel,
        tokenizer: Arc<Tokenizer>,
        keeps_text: bool,
    ) -> Result<Self, Error> {
        let layout = Layout::Decision(DecisionLayout::new(model.clone(), &tokenizer)?.into());
        Ok(Self { layout, tokenizer, keeps_text, context_size: usize::MAX })
    }

    /// A long text that is far from fitting then fails as `ContextOverflow`, before it is tokenised
    /// whole. Callers still check the length of each task.
    #[must_use]
    pub fn for_context(self, context_size: usize) -> Self {
        Self { context_size, ..self }
    }

    /// The text that ends a reasoning block, if prompts open one.
    pub fn end_marker(&self) -> Option<&str> {
        let Layout::Chat(chat) = &self.layout else { return None };
        chat.reasoning.as_ref().map(|(marker, _)| marker.as_str())
    }

    /// Begins the tasks for the questions about one state.
    pub fn about<'a>(&'a self, state: &'a Value, images: &'a [PromptImage]) -> StateEncoder<'a> {
        self.worded_for(images.len(), state, images)
    }

    /// Like `about`, but the templates are told of `image_count` images.
    fn worded_for<'a>(
        &'a self,
        image_count: usize,
        state: &'a Value,
        images: &'a [PromptImage],
    ) -> StateEncoder<'a> {
        let settings = (&*self.tokenizer, self.keeps_text, self.context_size);
        StateEncoder {
            encoder: self,
            about: SharedState::new(state, (images, image_count), settings),
        }
    }

    /// The cells that a choice of many options would need with only its first two.
    pub fn cells_with_two_options(
        &self,
        request: &Request,
        question: &Question,
        images: &[PromptImage],
    ) -> Option<usize> {
        let (Layout::Chat(_), Question::Choice { instructions, options }) =
            (&self.layout, question)
        else {
            return None;
        };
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
    about: SharedState<'a>,
}

impl StateEncoder<'_> {
    pub fn task(&mut self, question: &Question) -> Result<Task, Error> {
        match &self.encoder.layout {
            Layout::Chat(layout) => self.about.chat_task(layout, question, true),
            Layout::Decision(layout) => self.about.decision_task(layout, question),
        }
    }

    /// The task that reads these features. The encoder's templates must list no options.
    pub fn hidden_task(
        &mut self,
        question: &Question,
        features: Arc<[Feature]>,
    ) -> Result<HiddenTask, Error> {
        let Encoder { layout, tokenizer, .. } = self.encoder;
        let without_options = |about: &mut SharedState| match layout {
            Layout::Chat(layout) => about.chat_task(layout, question, false),
            Layout::Decision(layout) => about.decision_prompt(layout, question, &[]),
        };
        let mut task = without_options(&mut self.about)?;
        let stand_in = if self.about.state.is_null() { Value::Null } else { STAND_IN_STATE.into() };
        let mut other = self.encoder.worded_for(self.about.image_count, &stand_in, &[]);
        let other = without_options(&mut other.about)?;
        let state = differing(&task.prompt, &other.prompt);
        let sees_ahead = matches!(layout, Layout::Decision(it) if it.model.kind.is_bidirectional());
        if !sees_ahead && features.iter().all(|feature| feature.pooling.is_of_state()) {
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
}

/// What is left of `prompt` without the start and the end that `other` has too, or else one symbol.
fn differing(prompt: &Prompt, other: &Prompt) -> Range<usize> {
    let [ours, theirs] = [prompt, other].map(|it| it.symbols().collect::<Vec<_>>());
    let start = ours.iter().zip(&theirs).take_while(|(a, b)| a == b).count().min(ours.len() - 1);
    let ends = ours[start + 1..].iter().rev().zip(theirs[start..].iter().rev());
    start..ours.len() - ends.take_while(|(a, b)| a == b).count()
}
