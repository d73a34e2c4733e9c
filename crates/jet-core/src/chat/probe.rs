//! Renders short conversations of placeholder words, to find where a template puts each text.

use serde_json::{Value, json};

use super::frame::{Frame, SYSTEM};
use super::renderer::Renderer;

const USER: &str = "JetUser5c1e97";
const THOUGHT: &str = "JetThought5c1e97";
const ANSWER: &str = "JetAnswer5c1e97";

/// The two forms in which templates expect a message's content.
#[derive(Clone, Copy)]
enum Content {
    Text,
    Parts,
}

impl Content {
    fn message(self, role: &str, text: &str) -> Value {
        match self {
            Self::Text => json!({"role": role, "content": text}),
            Self::Parts => json!({"role": role, "content": [{"type": "text", "text": text}]}),
        }
    }
}

pub(super) struct Probe {
    renderer: Renderer,
    content: Content,
}

impl Probe {
    pub fn new(source: &str, bos: &str, eos: &str) -> Result<Self, String> {
        let mut probe = Self { renderer: Renderer::new(source, bos, eos)?, content: Content::Text };
        if let Err(cause) = probe.prompt(false) {
            probe.content = Content::Parts;
            probe.prompt(false).map_err(|_| cause)?;
        }
        Ok(probe)
    }

    /// The generation prompt for a lone user message.
    pub fn prompt(&self, thinking: bool) -> Result<Frame, String> {
        self.render(&[self.user()], true, thinking)
    }

    /// The generation prompt with a system message, unless the template refuses or drops that.
    pub fn prompt_with_system(&self, thinking: bool) -> Option<Frame> {
        [Content::Text, self.content].into_iter().find_map(|content| {
            let messages = [content.message("system", SYSTEM), self.user()];
            let prompt = self.render(&messages, true, thinking).ok()?;
            (prompt.head.matches(SYSTEM).count() == 1 && !prompt.tail.contains(SYSTEM))
                .then_some(prompt)
        })
    }

    /// The markup between the user's text and the answer, in a turn finished without reasoning.
    pub fn answer_opening(&self) -> Option<String> {
        self.markup_before(self.content.message("assistant", ANSWER), false)
    }

    /// The markup before and after the reasoning of a finished turn, if the template prints it.
    pub fn markup_around_reasoning(&self) -> Option<(String, String)> {
        let mut reply = self.content.message("assistant", ANSWER);
        for field in ["reasoning_content", "reasoning", "thinking"] {
            reply[field] = THOUGHT.into();
        }
        let markup = self.markup_before(reply, true)?;
        let (before, after) = cut_at(&markup, THOUGHT)?;
        Some((before.into(), after.into()))
    }

    fn markup_before(&self, reply: Value, thinking: bool) -> Option<String> {
        let turn = self.render(&[self.user(), reply], false, thinking).ok()?;
        cut_at(&turn.tail, ANSWER).map(|(before, _)| before.into())
    }

    fn user(&self) -> Value {
        self.content.message("user", USER)
    }

    fn render(&self, messages: &[Value], generate: bool, thinking: bool) -> Result<Frame, String> {
        let text = self.renderer.render(messages, generate, thinking)?;
        let (head, tail) =
            cut_at(&text, USER).ok_or("it does not print the user's message exactly once")?;
        Ok(Frame::new(head, tail))
    }
}

/// The text before and after a word that occurs exactly once.
fn cut_at<'a>(text: &'a str, word: &str) -> Option<(&'a str, &'a str)> {
    text.split_once(word).filter(|(_, after)| !after.contains(word))
}
