//! Turns one prompt's markup, text and images into tokens.

use std::sync::Arc;

use serde_json::Value;

use super::Candidate;
use super::prefix_cache::{OVERLAP_BYTES, PrefixCache};
use super::tokenizer::Markup;
use crate::plan::{Picture, Symbol, Token};
use crate::{Error, failure};

/// An image as it enters a prompt.
pub struct PromptImage<'a> {
    pub id: Option<&'a str>,
    pub picture: Arc<dyn Picture>,
}

/// A prompt's symbols, divided as in a `Prompt`, and its text.
pub(super) struct Written {
    pub head: Vec<Symbol>,
    pub tail: Vec<Token>,
    pub text: String,
}

/// Collects text up to each special token or image, and tokenises that segment in one piece, as the
/// model's own tokeniser would.
pub(super) struct Writer<'a, 't> {
    cache: &'a mut PrefixCache<'t>,
    head: Vec<Symbol>,
    tail: Vec<Token>,
    segment: String,
    strips_segment_start: bool,
    whole: String,
}

impl<'a, 't> Writer<'a, 't> {
    pub fn new(cache: &'a mut PrefixCache<'t>) -> Self {
        let (head, tail, segment, whole) = Default::default();
        Self { cache, head, tail, segment, strips_segment_start: false, whole }
    }

    pub fn text(&mut self, text: &str) {
        self.whole.push_str(text);
        let strips = self.strips_segment_start && self.segment.is_empty();
        self.segment.push_str(if strips { text.trim_start() } else { text });
    }

    pub fn markup(&mut self, parts: &[Markup]) {
        for part in parts {
            match part {
                Markup::Text(text) => self.text(text),
                Markup::Special(special) => {
                    if special.strips_left {
                        self.segment.truncate(self.segment.trim_end().len());
                    }
                    self.end_segment();
                    self.tail.push(special.token);
                    self.whole.push_str(&special.text);
                    self.strips_segment_start = special.strips_right;
                }
            }
        }
    }

    /// Each on a line of its own, after its id or its number.
    pub fn images(&mut self, images: &[PromptImage]) {
        for (number, image) in (1..).zip(images) {
            self.image(
                image,
                image.id.map(Into::into).or((images.len() > 1).then(|| number.into())),
            );
            self.text("\n");
        }
    }

    pub fn image(&mut self, image: &PromptImage, name: Option<Value>) {
        name.inspect(|name| self.text(&format!("Image {name}:")));
        self.end_segment();
        self.head.extend(self.tail.drain(..).map(Symbol::Token));
        self.head.extend(image.picture.symbols());
        self.whole.push_str("[image]");
    }

    pub fn finish(self) -> Written {
        Written { head: self.head, tail: self.tail, text: self.whole }
    }

    pub fn end_segment(&mut self) {
        self.tail.extend(self.cache.plain(&std::mem::take(&mut self.segment)));
        self.strips_segment_start = false;
    }

    /// Tokenises each candidate together with the open segment. If any candidate changes the
    /// prompt's last tokens, those are scored for every candidate, so that all continue one prompt.
    pub fn end_with(&mut self, texts: Vec<String>) -> Result<Vec<Candidate>, Error> {
        let segment = self.cache.plain(&self.segment);
        let tokenizer = self.cache.tokenizer;
        // Where chat markup has no special tokens, the segment is the whole prompt.
        let near = &self.segment
            [self.segment.floor_char_boundary(self.segment.len().saturating_sub(OVERLAP_BYTES))..];
        let near_tokens = tokenizer.plain(near);
        let join = |before: &str, tokens: &[Token], text: &str| {
            let joined = tokenizer.plain(&format!("{before}{text}"));
            let agreed = tokens.iter().zip(&joined).take_while(|(a, b)| a == b).count();
            Some((segment.strip_suffix(&tokens[agreed..])?.len(), joined[agreed..].to_vec()))
        };
        let end = |text: &String| {
            join(near, &near_tokens, text).or_else(|| join(&self.segment, &segment, text))
        };
        let ends: Vec<(usize, Vec<Token>)> =
            texts.iter().map(|text| end(text).unwrap_or_default()).collect();
        if ends.iter().any(|(_, end)| end.is_empty()) {
            return Err(failure!(InvalidRequest, "the templates gave a candidate with no text"));
        }
        let boundary = ends.iter().map(|(agreed, _)| *agreed).min().unwrap_or(segment.len());
        self.tail.extend(&segment[..boundary]);
        let candidate = |(text, (agreed, end)): (String, (usize, Vec<Token>))| Candidate {
            text,
            tokens: [&segment[boundary..agreed], &end].concat(),
        };
        Ok(texts.into_iter().zip(ends).map(candidate).collect())
    }

    pub fn add_bos(&mut self) {
        let Some(bos) = self.cache.tokenizer.vocabulary().required_bos() else { return };
        if self.head.first().copied().or(self.tail.first().copied().map(Symbol::Token))
            != Some(Symbol::Token(bos))
        {
            if self.head.is_empty() {
                self.tail.insert(0, bos);
            } else {
                self.head.insert(0, Symbol::Token(bos));
            }
            self.whole.insert_str(0, &self.cache.tokenizer.detokenize(&[bos]));
        }
    }
}
