//! Tokenises so that markup becomes control tokens and users' text never does.

use std::collections::HashMap;
use std::sync::Arc;

use crate::plan::Token;

/// Some pre-tokenisers recurse once for each character of a word, and overflow the stack on a
/// long one. No natural word comes near this length, so cutting here leaves real text as it is.
const LONGEST_RUN: usize = 1024;

/// Tokenising takes up to a hundred times the text's memory, so a longer text is counted in pieces.
pub(super) const PIECE_BYTES: usize = 64 << 10;

/// The stack for a thread that tokenises: what a main thread has, since tokenisers recurse.
pub const TOKENISING_STACK_BYTES: usize = 8 << 20;

/// A model's vocabulary.
pub trait Vocabulary: Send + Sync {
    /// Tokenises with no BOS and without parsing control tokens. User-defined ones may still match.
    fn tokenize(&self, text: &str) -> Vec<Token>;
    /// A token's bytes, spelled out for control tokens too.
    fn piece(&self, token: Token) -> Vec<u8>;
    /// The control and user-defined tokens.
    fn specials(&self) -> Vec<Special>;
    /// The token that every prompt must start with, if there is one.
    fn required_bos(&self) -> Option<Token>;
    /// Whether the model ends its turn with this token.
    fn ends_turn(&self, token: Token) -> bool;
}

/// A token that only markup may produce.
#[derive(Debug, Clone, PartialEq, Eq)]
pub struct Special {
    pub token: Token,
    pub text: String,
    /// Whether it swallows the white space before it.
    pub strips_left: bool,
    /// Whether it swallows the white space after it.
    pub strips_right: bool,
}

/// A stretch of markup.
#[derive(Debug, Clone)]
pub(super) enum Markup {
    Special(Special),
    Text(String),
}

/// A vocabulary with the rules that keep text apart from markup.
pub struct Tokenizer {
    vocabulary: Arc<dyn Vocabulary>,
    specials: HashMap<Token, Special>,
    newline: Vec<Token>,
}

impl Tokenizer {
    pub fn new(vocabulary: Arc<dyn Vocabulary>) -> Self {
        // Gemma lists runs of spaces and newlines as user-defined tokens, but they are plain text.
        let specials = vocabulary.specials().into_iter().filter(|s| !s.text.trim().is_empty());
        let specials = specials.map(|special| (special.token, special)).collect();
        Self { newline: vocabulary.tokenize("\n"), vocabulary, specials }
    }

    pub fn vocabulary(&self) -> &dyn Vocabulary {
        &*self.vocabulary
    }

    /// Detokenises, with control tokens written out.
    pub fn detokenize(&self, tokens: &[Token]) -> String {
        let bytes: Vec<u8> = tokens.iter().flat_map(|&t| self.vocabulary.piece(t)).collect();
        String::from_utf8_lossy(&bytes).into_owned()
    }

    /// The special token that is spelled so.
    pub(super) fn special(&self, text: &str) -> Option<Token> {
        self.specials.values().find(|special| special.text == text).map(|special| special.token)
    }

    /// Cuts trusted text at its special tokens, taking the longest at each place.
    pub(super) fn split_markup(&self, mut text: &str) -> Vec<Markup> {
        let present: Vec<_> = self.specials.values().filter(|s| text.contains(&s.text)).collect();
        let mut parts = Vec::new();
        while let Some((start, special)) = present
            .iter()
            .filter_map(|special| Some((text.find(&special.text)?, special)))
            .min_by_key(|(start, s)| (*start, std::cmp::Reverse(s.text.len()), s.token))
        {
            parts.push(Markup::Text(text[..start].to_owned()));
            parts.push(Markup::Special((*special).clone()));
            text = &text[start + special.text.len()..];
        }
        parts.push(Markup::Text(text.to_owned()));
        parts
    }

    /// Tokenises a whole segment between special tokens, producing none of them.
    pub(super) fn plain(&self, text: &str) -> Vec<Token> {
        let mut cuts = long_run_cuts(text);
        let tokens = self.in_pieces(text, &cuts);
        let mut found: Vec<_> = tokens.iter().filter_map(|t| self.specials.get(t)).collect();
        if found.is_empty() {
            return tokens;
        }
        found.sort_by_key(|special| special.token);
        found.dedup();
        for special in found {
            let first_char = special.text.ceil_char_boundary(1);
            cuts.extend(text.match_indices(&special.text).map(|(start, _)| start + first_char));
        }
        cuts.sort_unstable();
        self.in_pieces(text, &cuts)
    }

    /// Whether a text has more than `count` tokens, give or take a few for each piece.
    pub fn exceeds(&self, mut text: &str, count: usize) -> bool {
        let mut found = 0;
        while found <= count && !text.is_empty() {
            let (piece, rest) = text.split_at(text.floor_char_boundary(PIECE_BYTES));
            found += self.plain(piece).len();
            text = rest;
        }
        found > count
    }

    /// Tokenises text that goes on from other text, so without the space that SentencePiece puts
    /// at the start of each call.
    pub fn continuation(&self, text: &str) -> Vec<Token> {
        match self.vocabulary.tokenize(&format!("\n{text}")).strip_prefix(self.newline.as_slice()) {
            Some(tokens) => tokens.to_vec(),
            None => self.vocabulary.tokenize(text),
        }
    }

    fn in_pieces(&self, text: &str, cuts: &[usize]) -> Vec<Token> {
        let mut tokens = Vec::new();
        let mut start = 0;
        for end in cuts.iter().copied().chain([text.len()]) {
            let piece = &text[start..end];
            tokens.extend(match start {
                _ if piece.is_empty() => continue,
                0 => self.vocabulary.tokenize(piece),
                _ => self.continuation(piece),
            });
            start = end;
        }
        tokens
    }
}

/// Byte offsets that leave no run of digits, of white space or of other characters over the limit.
fn long_run_cuts(text: &str) -> Vec<usize> {
    let (mut cuts, mut run, mut run_class) = (Vec::new(), 0, None);
    for (offset, c) in text.char_indices() {
        let class = Some((c.is_whitespace(), c.is_ascii_digit()));
        run = if class == run_class { run + 1 } else { 1 };
        run_class = class;
        if run > LONGEST_RUN {
            cuts.push(offset);
            run = 1;
        }
    }
    cuts
}
