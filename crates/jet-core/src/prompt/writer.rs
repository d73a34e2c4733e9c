//! Turns one prompt's markup, text and images into tokens.

use std::sync::Arc;

use super::Candidate;
use super::splice::{SEAM, Splicer};
use super::tokenizer::Markup;
use crate::plan::{Picture, Symbol, Token};
use crate::{Error, ErrorCode};

/// An image as it enters a prompt.
pub struct PromptImage<'a> {
    pub id: Option<&'a str>,
    pub picture: Arc<dyn Picture>,
}

/// Collects text up to each special token or image, and tokenises that gap in one piece, as the
/// model's own tokeniser would.
pub(super) struct Writer<'a, 't> {
    splicer: &'a mut Splicer<'t>,
    /// As in a `Prompt`.
    pub head: Vec<Symbol>,
    pub tail: Vec<Token>,
    gap: String,
    strips_gap_start: bool,
    pub whole: String,
}

impl<'a, 't> Writer<'a, 't> {
    pub fn new(splicer: &'a mut Splicer<'t>) -> Self {
        let (head, tail, gap, whole) = Default::default();
        Self { splicer, head, tail, gap, strips_gap_start: false, whole }
    }

    pub fn text(&mut self, text: &str) {
        self.whole.push_str(text);
        let strips = self.strips_gap_start && self.gap.is_empty();
        self.gap.push_str(if strips { text.trim_start() } else { text });
    }

    pub fn markup(&mut self, markup: &Markup) {
        match markup {
            Markup::Text(text) => self.text(text),
            Markup::Special(special) => {
                if special.strips_left {
                    self.gap.truncate(self.gap.trim_end().len());
                }
                self.end_gap();
                self.tail.push(special.token);
                self.whole.push_str(&special.text);
                self.strips_gap_start = special.strips_right;
            }
        }
    }

    pub fn images(&mut self, images: &[PromptImage]) {
        for (index, image) in images.iter().enumerate() {
            match image.id {
                Some(id) => self.text(&format!("Image {}:", serde_json::Value::from(id))),
                None if images.len() > 1 => self.text(&format!("Image {}:", index + 1)),
                None => {}
            }
            self.end_gap();
            self.head.extend(self.tail.drain(..).map(Symbol::Token));
            self.head.extend(image.picture.symbols());
            self.whole.push_str("[image]");
            self.text("\n");
        }
    }

    pub fn end_gap(&mut self) {
        self.tail.extend(self.splicer.plain(&std::mem::take(&mut self.gap)));
        self.strips_gap_start = false;
    }

    /// Tokenises each candidate together with the open gap. A token that spans the seam for any
    /// candidate is scored for all of them, so that they continue one and the same prompt.
    pub fn end_with(&mut self, texts: Vec<String>) -> Result<Vec<Candidate>, Error> {
        let gap = self.splicer.plain(&self.gap);
        let tokenizer = self.splicer.tokenizer;
        // Where chat markup has no special tokens, the gap is the whole prompt.
        let near = &self.gap[self.gap.floor_char_boundary(self.gap.len().saturating_sub(SEAM))..];
        let near_tokens = tokenizer.plain(near);
        let join = |before: &str, tokens: &[Token], text: &str| {
            let joined = tokenizer.plain(&format!("{before}{text}"));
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
        let seam = ends.iter().map(|(agreed, _)| *agreed).min().unwrap_or(gap.len());
        self.tail.extend(&gap[..seam]);
        let candidate = |(text, (agreed, end)): (String, (usize, Vec<Token>))| Candidate {
            text,
            tokens: [&gap[seam..agreed], &end].concat(),
        };
        Ok(texts.into_iter().zip(ends).map(candidate).collect())
    }

    pub fn add_bos(&mut self) {
        let Some(bos) = self.splicer.tokenizer.vocabulary().required_bos() else { return };
        if self.head.first().copied().or(self.tail.first().copied().map(Symbol::Token))
            != Some(Symbol::Token(bos))
        {
            if self.head.is_empty() {
                self.tail.insert(0, bos);
            } else {
                self.head.insert(0, Symbol::Token(bos));
            }
            self.whole.insert_str(0, &self.splicer.tokenizer.spell(&[bos]));
        }
    }
}
