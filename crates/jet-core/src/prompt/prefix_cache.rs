//! Tokenises a long state once, however many questions follow it.

use super::Tokenizer;
use crate::plan::Token;

/// How much text before a boundary is tokenised again. It is far more than a token can span.
pub(super) const OVERLAP_BYTES: usize = 512;

/// A prompt has few long stretches between its special tokens.
const MOST_TEXTS: usize = 4;

/// Gives the tokens of [`Tokenizer::plain`], but takes a text's start from an earlier text that
/// began alike.
pub(super) struct PrefixCache<'a> {
    pub tokenizer: &'a Tokenizer,
    earlier: Vec<Tokenised>,
}

struct Tokenised {
    text: String,
    tokens: Vec<Token>,
    /// The last byte offset that the text was cut at, and the tokens of what follows it, alone.
    ending: Option<(usize, Vec<Token>)>,
}

impl<'a> PrefixCache<'a> {
    pub fn new(tokenizer: &'a Tokenizer) -> Self {
        Self { tokenizer, earlier: Vec::new() }
    }

    pub fn plain(&mut self, text: &str) -> Vec<Token> {
        let tokenizer = self.tokenizer;
        self.earlier.iter_mut().find_map(|it| it.reuse_prefix(tokenizer, text)).unwrap_or_else(
            || {
                let tokens = tokenizer.plain(text);
                if text.len() > 2 * OVERLAP_BYTES && self.earlier.len() < MOST_TEXTS {
                    let (text, tokens) = (text.to_owned(), tokens.clone());
                    self.earlier.push(Tokenised { text, tokens, ending: None });
                }
                tokens
            },
        )
    }
}

impl Tokenised {
    /// The tokens of `text`, with those of the start that it shares with this text reused.
    ///
    /// Both texts are tokenised from a cut well before they differ. A cut can change the tokens
    /// just after it, so the result is used only if this text's later tokens come out as they did
    /// whole.
    fn reuse_prefix(&mut self, tokenizer: &Tokenizer, text: &str) -> Option<Vec<Token>> {
        let common = self.text.bytes().zip(text.bytes()).take_while(|(a, b)| a == b).count();
        // Rounded, so that questions which diverge at nearly the same place get the same cut.
        let latest = (common / OVERLAP_BYTES).checked_sub(1)? * OVERLAP_BYTES;
        // At a word's end, since runs of digits or of spaces are grouped from their start.
        let before = &text[..text.floor_char_boundary(latest)];
        let cut = before[..before.rfind(char::is_whitespace)?].trim_end().len();
        self.ending.take_if(|(last_cut, _)| *last_cut != cut);
        let (_, old) = self.ending.get_or_insert_with(|| (cut, tokenizer.plain(&self.text[cut..])));
        let new = tokenizer.plain(&text[cut..]);
        let agreed = old.iter().zip(&new).take_while(|(a, b)| a == b).count();
        let trusted = Some(agreed / 2).filter(|&half| half > 0)?;
        Some([self.tokens.strip_suffix(&old[trusted..])?, &new[trusted..]].concat())
    }
}
