//! A model's own chat template, turned into trusted markup around two slots.
//!
//! The template only ever sees placeholder words. Users' text is put into the slots afterwards,
//! so it can never be read as Jinja or as a control token, and no request pays for rendering.

mod frame;
mod instrument;
mod probe;
mod reasoning;
mod renderer;
#[cfg(test)]
mod tests;
mod transformers;

use crate::{Error, Setting, failure};
use frame::SYSTEM;
pub use frame::{Frame, ReasoningClose};
use probe::Probe;
use reasoning::ReasoningFormat;
pub(crate) use renderer::Renderer;

/// The prompt layouts of one model.
#[derive(Clone, Debug)]
pub struct ChatTemplate {
    direct: Frames,
    reasoning: Option<Frames>,
}

#[derive(Clone, Debug)]
struct Frames {
    without_system: Frame,
    with_system: Frame,
}

impl ChatTemplate {
    /// Analyses a Jinja chat template, given the texts of the vocabulary's BOS and EOS tokens.
    /// Without a template the prompt is plain text.
    pub fn new(source: Option<&str>, bos: &str, eos: &str) -> Result<Self, Error> {
        match source {
            Some(source) => Self::analyse(source, bos, eos).map_err(|cause| {
                failure!(
                    Unsupported,
                    "the chat template is unusable: {cause}; give the Jinja template from the \
                     model's makers with ",
                    Setting::ChatTemplate,
                )
            }),
            None => Ok(Self::plain()),
        }
    }

    /// The layout for a direct answer, or for one after reasoning if the template allows that.
    pub fn frame(&self, reasoning: bool, with_system: bool) -> Result<Frame, Error> {
        let frames = if reasoning { self.reasoning.as_ref() } else { Some(&self.direct) };
        let frames = frames.ok_or_else(|| {
            failure!(
                Unsupported,
                "the model's chat template has no reasoning block with an end marker, so the \
                 model cannot think; use ",
                Setting::Thinking.set_to("auto"),
                " or ",
                Setting::Thinking.set_to("disabled"),
            )
        })?;
        Ok(if with_system { &frames.with_system } else { &frames.without_system }.clone())
    }

    /// The layout that `jet-2b` was trained on, in Granite's control tokens. After the system text
    /// it has four tokens of markup where Granite's has ten, which makes every row cheaper.
    pub fn trained() -> Self {
        let frame = |system: &str| {
            let head = format!("<|start_of_role|>user<|end_of_role|>{system}<|end_of_text|>");
            Frame::new(head, "<|start_of_role|>assistant<|end_of_role|>")
        };
        let direct = Frames { with_system: frame(SYSTEM), without_system: frame("") };
        Self { direct, reasoning: None }
    }

    fn plain() -> Self {
        let bare = Frame::new("", "\n\n");
        let direct = Frames { with_system: bare.with_system_in_user_turn(), without_system: bare };
        Self { direct, reasoning: None }
    }

    fn analyse(source: &str, bos: &str, eos: &str) -> Result<Self, String> {
        let probe = Probe::new(source, bos, eos)?;
        let reasoning = ReasoningFormat::find(source, &probe);
        Ok(Self {
            direct: direct_frames(&probe, reasoning.as_ref())?,
            reasoning: reasoning.and_then(|reasoning| reasoning_frames(&probe, &reasoning)),
        })
    }
}

fn direct_frames(probe: &Probe, reasoning: Option<&ReasoningFormat>) -> Result<Frames, String> {
    let bare = probe.prompt(false)?;
    let with_system =
        probe.prompt_with_system(false).unwrap_or_else(|| bare.with_system_in_user_turn());
    // A finished turn may show markup that the generation prompt omits, such as a space.
    let answer_opening = probe.answer_opening();
    let open_answer = |mut prompt: Frame| {
        if let Some(opening) = answer_opening.as_ref().filter(|it| it.starts_with(&prompt.tail)) {
            prompt.tail.clone_from(opening);
        }
        if let Some(reasoning) = reasoning {
            reasoning.skip_reasoning(&mut prompt);
        }
        prompt
    };
    Ok(Frames { with_system: open_answer(with_system), without_system: open_answer(bare) })
}

fn reasoning_frames(probe: &Probe, reasoning: &ReasoningFormat) -> Option<Frames> {
    let bare = probe.prompt(true).ok()?;
    // Some templates ask for reasoning only in their default system text, which ours would replace.
    let loses_the_request = |prompt: &Frame| {
        reasoning.is_requested_by(&bare)
            && !reasoning.is_requested_by(prompt)
            && probe.prompt_with_system(false).as_ref() == Some(prompt)
    };
    let with_system = probe
        .prompt_with_system(true)
        .filter(|prompt| !loses_the_request(prompt))
        .unwrap_or_else(|| bare.with_system_in_user_turn());
    Some(Frames {
        with_system: reasoning.open_reasoning(with_system),
        without_system: reasoning.open_reasoning(bare),
    })
}
