//! Joins the rendered texts, the model's chat markup and images into the tokens to score.

use std::sync::Arc;

use super::render::{Rendered, Renderer};
use super::tokenizer::Markup;
use super::{Templates, Tokenizer};
use crate::chat::{ChatTemplate, Frame, FramePiece};
use crate::plan::{Symbol, Token};
use crate::{Error, ErrorCode, Question, Request, wire};

/// How many bytes before a candidate are tokenised with it: far more than a token can span.
const SEAM: usize = 512;

/// All that the model reads before it thinks or answers.
#[derive(Debug, Clone, Default, PartialEq, Eq, Hash)]
pub struct Prompt {
    /// Everything up to the last image. Symbols are large, so the rest is kept as bare tokens.
    pub head: Vec<Symbol>,
    pub tail: Vec<Token>,
}

impl Prompt {
    pub fn symbols(&self) -> impl Iterator<Item = Symbol> {
        self.head.iter().copied().chain(self.tail.iter().copied().map(Symbol::Token))
    }

    /// The ids of its text.
    pub fn tokens(&self) -> impl Iterator<Item = Token> {
        self.symbols().filter_map(|symbol| match symbol {
            Symbol::Token(token) => Some(token),
            Symbol::Image(_) => None,
        })
    }

    /// Its text tokens and image embeddings together.
    pub fn cells(&self) -> usize {
        self.head.iter().map(|symbol| symbol.cells()).sum::<usize>() + self.tail.len()
    }
}

/// An answer to teacher-force. It has at least one token.
#[derive(Debug, Clone, PartialEq, Eq)]
pub struct Candidate {
    pub text: String,
    pub tokens: Vec<Token>,
}

/// One question, ready for the model.
#[derive(Debug, Clone, PartialEq, Eq)]
pub struct Task {
    pub prompt: Prompt,
    /// Where the prompt ends in an open reasoning block: what leads from its body to the answer.
    pub closing: Vec<Token>,
    /// In the order of the question's keys.
    pub candidates: Vec<Candidate>,
    /// The text of `prompt` and of `closing`, if the encoder keeps it.
    pub text: Option<(String, String)>,
}

impl Task {
    /// The cells of its longest path, without any reasoning.
    pub fn cells(&self) -> usize {
        let longest = self.candidates.iter().map(|candidate| candidate.tokens.len()).max();
        self.prompt.cells() + self.closing.len() + longest.unwrap_or(0)
    }
}

/// An image as it enters a prompt.
pub struct PromptImage<'a> {
    pub id: Option<&'a str>,
    /// Its embeddings, with the tokens that the model expects around them.
    pub symbols: &'a [Symbol],
}

enum Piece {
    Markup(Markup),
    System,
    User,
}

/// Turns requests into tasks for one model and one set of templates.
pub struct Encoder {
    renderer: Renderer,
    tokenizer: Arc<Tokenizer>,
    with_system: Vec<Piece>,
    without_system: Vec<Piece>,
    /// The reasoning block's end marker, and the markup from that marker to the answer.
    reasoning: Option<(String, Vec<Markup>)>,
    keeps_text: bool,
}

impl Encoder {
    /// Fails as `Unsupported` if `reasoning` is asked of a chat template that has none.
    pub fn new(
        templates: &Templates,
        chat: &ChatTemplate,
        tokenizer: Arc<Tokenizer>,
        reasoning: bool,
        keeps_text: bool,
    ) -> Result<Self, Error> {
        let pieces = |frame: &Frame| -> Vec<Piece> {
            let expand = |piece: &FramePiece| match piece {
                FramePiece::Markup(text) => {
                    tokenizer.split_markup(text).into_iter().map(Piece::Markup).collect()
                }
                FramePiece::System => vec![Piece::System],
                FramePiece::User => vec![Piece::User],
            };
            frame.pieces.iter().flat_map(expand).collect()
        };
        let frame = chat.frame(reasoning, true)?;
        Ok(Self {
            renderer: Renderer::new(templates, reasoning)?,
            with_system: pieces(&frame),
            without_system: pieces(&chat.frame(reasoning, false)?),
            reasoning: frame.close_reasoning.map(|close| {
                let markup = format!("{}{}", close.end_marker, close.continuation);
                (close.end_marker, tokenizer.split_markup(&markup))
            }),
            tokenizer,
            keeps_text,
        })
    }

    /// The text that ends a reasoning block, if prompts open one.
    pub fn end_marker(&self) -> Option<&str> {
        self.reasoning.as_ref().map(|(marker, _)| marker.as_str())
    }

    /// One task for each question, made on demand so that a caller can stop at the first that is
    /// too long.
    pub fn encode(
        &self,
        request: &Request,
        images: &[PromptImage],
    ) -> impl Iterator<Item = Result<Task, Error>> {
        let state = Renderer::state(&request.state, images.len());
        request.questions.iter().map(move |(id, question)| {
            self.renderer
                .render(&state, question)
                .and_then(|rendered| self.task(rendered, images))
                .map_err(|error| error.at(wire::question_path(id)))
        })
    }

    /// The task for a question about a stand-in state, worded as it is for a request with so many
    /// images, but without them.
    pub fn probe(&self, question: &Question, state: &str, images: usize) -> Result<Task, Error> {
        self.task(self.renderer.render(&Renderer::state(&state.into(), images), question)?, &[])
    }

    fn task(&self, rendered: Rendered, images: &[PromptImage]) -> Result<Task, Error> {
        let mut writer = Writer::new(&self.tokenizer);
        let frame =
            if rendered.system.is_empty() { &self.without_system } else { &self.with_system };
        for piece in frame {
            match piece {
                Piece::Markup(markup) => writer.markup(markup),
                Piece::System => writer.text(&rendered.system),
                Piece::User => {
                    writer.images(images);
                    writer.text(&rendered.user);
                }
            }
        }
        let mut closing = Writer::new(&self.tokenizer);
        let last = match &self.reasoning {
            None => &mut writer,
            Some((_, markup)) => {
                writer.end_gap();
                markup.iter().for_each(|part| closing.markup(part));
                &mut closing
            }
        };
        last.text(&rendered.reply);
        let candidates = last.end_with(rendered.candidates)?;
        writer.add_bos();
        if writer.prompt.tail.is_empty() {
            return Err(Error::new(
                ErrorCode::InvalidRequest,
                "the templates gave an empty prompt",
            ));
        }
        let text = self.keeps_text.then_some((writer.whole, closing.whole));
        Ok(Task { prompt: writer.prompt, closing: closing.prompt.tail, candidates, text })
    }
}

/// Collects text up to each special token or image, and tokenises that gap in one piece, as the
/// model's own tokeniser would.
struct Writer<'a> {
    tokenizer: &'a Tokenizer,
    prompt: Prompt,
    gap: String,
    strips_gap_start: bool,
    whole: String,
}

impl<'a> Writer<'a> {
    fn new(tokenizer: &'a Tokenizer) -> Self {
        let (prompt, gap, whole) = Default::default();
        Self { tokenizer, prompt, gap, strips_gap_start: false, whole }
    }

    fn text(&mut self, text: &str) {
        self.whole.push_str(text);
        let strips = self.strips_gap_start && self.gap.is_empty();
        self.gap.push_str(if strips { text.trim_start() } else { text });
    }

    fn markup(&mut self, markup: &Markup) {
        match markup {
            Markup::Text(text) => self.text(text),
            Markup::Special(special) => {
                if special.strips_left {
                    self.gap.truncate(self.gap.trim_end().len());
                }
                self.end_gap();
                self.prompt.tail.push(special.token);
                self.whole.push_str(&special.text);
                self.strips_gap_start = special.strips_right;
            }
        }
    }

    fn images(&mut self, images: &[PromptImage]) {
        for (index, image) in images.iter().enumerate() {
            match image.id {
                Some(id) => self.text(&format!("Image {}:", serde_json::Value::from(id))),
                None if images.len() > 1 => self.text(&format!("Image {}:", index + 1)),
                None => {}
            }
            self.end_gap();
            let Prompt { head, tail } = &mut self.prompt;
            head.extend(tail.drain(..).map(Symbol::Token).chain(image.symbols.iter().copied()));
            self.whole.push_str("[image]");
            self.text("\n");
        }
    }

    fn end_gap(&mut self) {
        self.prompt.tail.extend(self.tokenizer.plain(&std::mem::take(&mut self.gap)));
        self.strips_gap_start = false;
    }

    /// Tokenises each candidate together with the open gap. A token that spans the seam for any
    /// candidate is scored for all of them, so that they continue one and the same prompt.
    fn end_with(&mut self, texts: Vec<String>) -> Result<Vec<Candidate>, Error> {
        let gap = self.tokenizer.plain(&self.gap);
        // Where chat markup has no special tokens, the gap is the whole prompt.
        let near = &self.gap[self.gap.floor_char_boundary(self.gap.len().saturating_sub(SEAM))..];
        let near_tokens = self.tokenizer.plain(near);
        let join = |before: &str, tokens: &[Token], text: &str| {
            let joined = self.tokenizer.plain(&format!("{before}{text}"));
            let agreed = tokens.iter().zip(&joined).take_while(|(a, b)| a == b).count();
            Some((gap.strip_suffix(&tokens[agreed..])?.len(), joined[agreed..].to_vec()))
        };
        let end =
            |text: &String| join(near, &near_tokens, text).or_else(|| join(&self.gap, &gap, text));
        let ends: Vec<(usize, Vec<Token>)> =
            texts.iter().map(|text| end(text).unwrap_or_default()).collect();
        if ends.iter().any(|(_, end)| end.is_empty()) {
            let message = "the templates gave a candidate with no text";
            return Err(Error::new(ErrorCode::InvalidRequest, message));
        }
        let seam = ends.iter().map(|(agreed, _)| *agreed).min().unwrap_or(0);
        self.prompt.tail.extend(&gap[..seam]);
        let candidate = |(text, (agreed, end)): (String, (usize, Vec<Token>))| Candidate {
            text,
            tokens: [&gap[seam..agreed], &end].concat(),
        };
        Ok(texts.into_iter().zip(ends).map(candidate).collect())
    }

    fn add_bos(&mut self) {
        let Some(bos) = self.tokenizer.vocabulary().required_bos() else { return };
        if self.prompt.symbols().next() != Some(Symbol::Token(bos)) {
            if self.prompt.head.is_empty() {
                self.prompt.tail.insert(0, bos);
            } else {
                self.prompt.head.insert(0, Symbol::Token(bos));
            }
            self.whole.insert_str(0, &self.tokenizer.spell(&[bos]));
        }
    }
}
