//! Remembers recent questions' readings, so that a repeated row costs no model time.

use indexmap::IndexMap;
use sha2::{Digest, Sha256};

use super::Known;
use crate::plan::Symbol;
use crate::prompt::{Prompt, Task};

const MOST_QUESTIONS: usize = 512;
/// With the count above, this keeps the memo to a few megabytes.
const MOST_TOKENS_EACH: usize = 512;

type Key = [u8; 32];

#[derive(Default)]
pub(super) struct Memo(IndexMap<Key, Known>);

impl Memo {
    pub fn key(task: &Task) -> Key {
        let mut hash = hash_prompt(&task.prompt);
        for candidate in &task.candidates {
            hash.update(b"c");
            candidate.tokens.iter().for_each(|&token| hash_symbol(&mut hash, Symbol::Token(token)));
        }
        hash.finalize().into()
    }

    pub fn recall(&self, key: &Key, known: &mut Known) {
        if let Some(remembered) = self.0.get(key) {
            known.clone_from(remembered);
        }
    }

    pub fn remember(&mut self, key: Key, known: &Known) {
        if known.iter().map(Vec::len).sum::<usize>() <= MOST_TOKENS_EACH {
            self.0.shift_remove(&key);
            self.0.insert(key, known.clone());
        }
        if self.0.len() > MOST_QUESTIONS {
            self.0.shift_remove_index(0);
        }
    }
}

/// A hash of the prompt that is the same on every platform and in every release.
pub(super) fn hash_prompt(prompt: &Prompt) -> Sha256 {
    let mut hash = Sha256::new();
    prompt.symbols().for_each(|symbol| hash_symbol(&mut hash, symbol));
    hash
}

fn hash_symbol(hash: &mut Sha256, symbol: Symbol) {
    match symbol {
        Symbol::Token(token) => {
            hash.update(b"t");
            hash.update(token.to_le_bytes());
        }
        Symbol::Image(part) => {
            hash.update(b"i");
            hash.update(part.image);
        }
    }
}
