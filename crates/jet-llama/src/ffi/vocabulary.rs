//! A model's tokeniser.

use jet_core::plan::Token;
use jet_core::prompt::{Special, Vocabulary};
use llama_cpp_sys_2 as sys;

use super::model::Model;

impl Model {
    /// The texts of the BOS and EOS tokens, which chat templates print.
    pub fn boundary_texts(&self) -> [String; 2] {
        // SAFETY: the vocabulary lives as long as the model.
        let tokens =
            unsafe { [sys::llama_vocab_bos(self.vocab()), sys::llama_vocab_eos(self.vocab())] };
        tokens.map(|token| String::from_utf8_lossy(&self.piece(token)).into_owned())
    }

    pub(super) fn has_token(&self, token: Token) -> bool {
        usize::try_from(token).is_ok_and(|token| token < self.facts().vocabulary_size)
    }
}

/// Calls a function that fills a buffer, or returns the size that it needs as a negative number.
fn filled<T: Clone + Default>(guess: usize, fill: impl Fn(&mut [T]) -> i32) -> Vec<T> {
    let mut buffer = vec![T::default(); guess];
    let mut count = fill(&mut buffer);
    if count < 0 {
        buffer.resize(count.unsigned_abs() as usize, T::default());
        count = fill(&mut buffer);
    }
    buffer.truncate(usize::try_from(count).unwrap_or(0));
    buffer
}

impl Vocabulary for Model {
    fn tokenize(&self, text: &str) -> Vec<Token> {
        // Requests are limited to far less than this.
        let length = text.floor_char_boundary(1 << 30);
        // SAFETY: each pointer comes with the length of its slice, and tokenising only reads the
        // vocabulary.
        filled(length + 8, |tokens| unsafe {
            let (text, room) = (text.as_ptr().cast(), tokens.len() as i32);
            sys::llama_tokenize(
                self.vocab(),
                text,
                length as i32,
                tokens.as_mut_ptr(),
                room,
                false,
                false,
            )
        })
    }

    fn piece(&self, token: Token) -> Vec<u8> {
        if !self.has_token(token) {
            return Vec::new();
        }
        // SAFETY: the token is in range, and the buffer comes with its length.
        filled(32, |bytes: &mut [u8]| unsafe {
            let room = bytes.len() as i32;
            sys::llama_token_to_piece(self.vocab(), token, bytes.as_mut_ptr().cast(), room, 0, true)
        })
    }

    fn specials(&self) -> Vec<Special> {
        let special = |token| {
            // SAFETY: the token is in range.
            let attributes = unsafe { sys::llama_vocab_get_attr(self.vocab(), token) };
            let has = |wanted| attributes & wanted != 0;
            has(sys::LLAMA_TOKEN_ATTR_CONTROL | sys::LLAMA_TOKEN_ATTR_USER_DEFINED).then(|| {
                Special {
                    token,
                    text: String::from_utf8_lossy(&self.piece(token)).into_owned(),
                    strips_left: has(sys::LLAMA_TOKEN_ATTR_LSTRIP),
                    strips_right: has(sys::LLAMA_TOKEN_ATTR_RSTRIP),
                }
            })
        };
        (0..self.facts().vocabulary_size as Token).filter_map(special).collect()
    }

    fn required_bos(&self) -> Option<Token> {
        // SAFETY: the vocabulary lives as long as the model.
        let (wanted, bos) = unsafe {
            (sys::llama_vocab_get_add_bos(self.vocab()), sys::llama_vocab_bos(self.vocab()))
        };
        (wanted && self.has_token(bos)).then_some(bos)
    }

    fn ends_turn(&self, token: Token) -> bool {
        // SAFETY: the vocabulary lives as long as the model; this is a look-up in a set.
        unsafe { sys::llama_vocab_is_eog(self.vocab(), token) }
    }
}
