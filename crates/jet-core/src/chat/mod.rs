//! A model's own chat template, turned into trusted markup around two slots.
//!
//! The template only ever sees placeholder words. Users' text is put into the slots afterwards,
//! so it can never be read as Jinja or as a control token, and no request pays for rendering.

mod conversation;
mod frame;
mod python;
mod reasoning;
mod renderer;
mod source;
#[cfg(test)]
mod tests;

use crate::{Error, ErrorCode, Setting, failure};
use conversation::{Conversation, Prompt};
pub use frame::{Frame, FramePiece, ReasoningClose};
use reasoning::Protocol;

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
    /// Studies a Jinja chat template, given the texts of the vocabulary's BOS and EOS tokens.
    /// Without a template the prompt is plain text.
    pub fn new(source: Option<&str>, bos: &str, eos: &str) -> Result<Self, Error> {
        match source {
            Some(source) => Self::study(source, bos, eos).map_err(|cause| {
                let message = format!(
                    "the model's chat template is unusable: {cause}; use a GGUF file whose \
                     tokenizer.chat_template is the Jinja template from the model's makers"
                );
                Error::new(ErrorCode::Unsupported, message)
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

    /// The layout that `jet-2b` was trained on, in Granite's control tokens. It has four tokens after
    /// its first text, where Granite's has ten, and every row pays for those.
    pub fn trained() -> Self {
        let markup = |text: &str| FramePiece::Markup(text.into());
        let pieces = vec![
            markup("<|start_of_role|>user<|end_of_role|>"),
            FramePiece::System,
            markup("<|end_of_text|>"),
            FramePiece::User,
            markup("<|start_of_role|>assistant<|end_of_role|>"),
        ];
        let with_system = Frame { pieces, close_reasoning: None };
        let mut without_system = with_system.clone();
        without_system.pieces.retain(|piece| *piece != FramePiece::System);
        Self { direct: Frames { with_system, without_system }, reasoning: None }
    }

    fn plain() -> Self {
        let prompt = Prompt::plain();
        let direct = Frames {
            with_system: prompt.with_system_in_user_turn().into_frame(None),
            without_system: prompt.into_frame(None),
        };
        Self { direct, reasoning: None }
    }

    fn study(source: &str, bos: &str, eos: &str) -> Result<Self, String> {
        let conversation = Conversation::new(source, bos, eos)?;
        let protocol = Protocol::find(source, &conversation);
        Ok(Self {
            direct: direct_frames(&conversation, protocol.as_ref())?,
            reasoning: protocol.and_then(|protocol| reasoning_frames(&conversation, &protocol)),
        })
    }
}

fn direct_frames(
    conversation: &Conversation,
    protocol: Option<&Protocol>,
) -> Result<Frames, String> {
    let bare = conversation.prompt(false)?;
    let with_system =
        conversation.prompt_with_system(false).unwrap_or_else(|| bare.with_system_in_user_turn());
    // A finished turn shows what the generation prompt leaves to the model: a space, a channel.
    let answer_opening = conversation.answer_opening();
    let open_answer = |mut prompt: Prompt| {
        if let Some(opening) = answer_opening.as_ref().filter(|it| it.starts_with(&prompt.tail)) {
            prompt.tail.clone_from(opening);
        }
        if let Some(protocol) = protocol {
            protocol.skip_reasoning(&mut prompt);
        }
        prompt.into_frame(None)
    };
    Ok(Frames { with_system: open_answer(with_system), without_system: open_answer(bare) })
}

fn reasoning_frames(conversation: &Conversation, protocol: &Protocol) -> Option<Frames> {
    let bare = conversation.prompt(true).ok()?;
    // Some templates ask for reasoning only in their default system text, which ours would replace.
    let loses_the_request = |prompt: &Prompt| {
        protocol.is_requested_by(&bare)
            && !protocol.is_requested_by(prompt)
            && conversation.prompt_with_system(false).as_ref() == Some(prompt)
    };
    let with_system = conversation
        .prompt_with_system(true)
        .filter(|prompt| !loses_the_request(prompt))
        .unwrap_or_else(|| bare.with_system_in_user_turn());
    Some(Frames {
        with_system: protocol.open_reasoning(with_system),
        without_system: protocol.open_reasoning(bare),
    })
}
