//! How a template opens and ends a reasoning block.

use super::frame::{Frame, ReasoningClose};
use super::probe::Probe;

/// A tag whose name holds one of these marks reasoning: `<think>`, `[THINK]`, `<seed:think>`.
const REASONING_WORDS: [&str; 3] = ["think", "thought", "reason"];
const LONGEST_TAG_NAME: usize = 32;
const MOST_TAGS_TRIED: usize = 64;
/// Gemma 4's markers, which are no matching pair and which its template prints only by tool calls.
const THOUGHT_CHANNEL: (&str, &str) = ("<|channel>thought", "<channel|>");
/// A prompt that asks for reasoning may also ask for the answer inside one of these.
const ANSWER_TAGS: [&str; 2] = ["<response>", "<answer>"];

pub(super) struct ReasoningFormat {
    /// The markup from the user's text to the first character of the reasoning.
    opening: String,
    close: ReasoningClose,
    /// Text that a prompt holds only if it tells the model to reason.
    request: String,
}

impl ReasoningFormat {
    /// Looks at how the template prints a reply's reasoning, or failing that at the tags in it.
    pub fn find(source: &str, probe: &Probe) -> Option<Self> {
        let thinking = probe.prompt(true).ok()?;
        Self::from_finished_turn(probe).or_else(|| {
            let direct = probe.prompt(false).ok()?;
            Self::from_tags(source, &thinking, &direct)
        })
    }

    fn from_finished_turn(probe: &Probe) -> Option<Self> {
        let (opening, after) = probe.markup_around_reasoning()?;
        let after = after.trim_start();
        let marker_length = match after.chars().next()? {
            '<' => after.find('>').map(|at| at + 1),
            '[' => after.find(']').map(|at| at + 1),
            _ => None,
        };
        let (end_marker, continuation) =
            after.split_at(marker_length.unwrap_or(after.trim_end().len()));
        let close =
            ReasoningClose { end_marker: end_marker.into(), continuation: continuation.into() };
        // The end marker alone will not do: gpt-oss ends every message with it.
        Some(Self { opening, close, request: after.trim_end().into() })
    }

    fn from_tags(source: &str, thinking: &Frame, direct: &Frame) -> Option<Self> {
        let (channel, channel_end) = THOUGHT_CHANNEL;
        let is_channel = source.contains(channel) && source.contains(channel_end);
        let (open, end) = if is_channel {
            (channel.into(), channel_end.into())
        } else {
            reasoning_tags(source, thinking)?
        };
        if thinking.tail.contains(&end) {
            return None;
        }

        let open_line = format!("{open}\n");
        let on_own_lines = thinking.tail.contains(&open_line) || direct.tail.contains(&open_line);
        let mut opening = thinking.tail.clone();
        if !opening.contains(&open) {
            opening += if on_own_lines || is_channel { &open_line } else { &open };
        }
        let asked_for = ANSWER_TAGS.into_iter().find(|tag| thinking.head.contains(tag));
        let shown = direct.tail.rsplit_once(&end).map(|(_, rest)| rest).filter(|it| !it.is_empty());
        let usual = if on_own_lines && !is_channel { "\n\n" } else { "" };
        let continuation = shown.or(asked_for).unwrap_or(usual).into();
        let close = ReasoningClose { end_marker: end.clone(), continuation };
        Some(Self { opening, close, request: end })
    }

    pub fn is_requested_by(&self, prompt: &Frame) -> bool {
        prompt.head.contains(&self.request)
    }

    pub fn open_reasoning(&self, prompt: Frame) -> Frame {
        Frame { tail: self.opening.clone(), close_reasoning: Some(self.close.clone()), ..prompt }
    }

    /// Ends the prompt after an empty reasoning block, if the model would otherwise reason.
    pub fn skip_reasoning(&self, prompt: &mut Frame) {
        let ReasoningClose { end_marker, continuation } = &self.close;
        let is_open = prompt.tail.trim_end() == self.opening.trim_end();
        if is_open || (self.is_requested_by(prompt) && !prompt.tail.contains(end_marker)) {
            prompt.tail = format!("{}{end_marker}", self.opening);
        }
        if prompt.tail.ends_with(end_marker) {
            prompt.tail += continuation;
        }
    }
}

/// The reasoning tag that ends the generation prompt, or else one that the template also closes.
/// A closing tag alone is no evidence: templates of models that never reason strip it from history.
fn reasoning_tags(source: &str, thinking: &Frame) -> Option<(String, String)> {
    let tags: Vec<_> = source
        .match_indices(['<', '['])
        .filter_map(|(at, left)| {
            let right = if left == "<" { '>' } else { ']' };
            let rest = &source[at + 1..];
            let (length, _) = rest.char_indices().take(LONGEST_TAG_NAME).find(|c| c.1 == right)?;
            let name = &rest[..length];
            let is_name = name.chars().all(|c| c.is_alphanumeric() || "_:-".contains(c));
            let lowercase = name.to_lowercase();
            (is_name && REASONING_WORDS.iter().any(|word| lowercase.contains(word)))
                .then(|| (format!("{left}{name}{right}"), format!("{left}/{name}{right}")))
        })
        .take(MOST_TAGS_TRIED)
        .collect();
    let opened = tags.iter().find(|(open, _)| thinking.tail.trim_end().ends_with(open));
    opened.or_else(|| tags.iter().find(|(_, end)| source.contains(end))).cloned()
}
