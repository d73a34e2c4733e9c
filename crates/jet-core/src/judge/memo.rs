//! Remembers recent questions' readings, so that a repeated row costs no model time.

use indexmap::IndexMap;

use super::logprobs::Logprobs;
use crate::hash::sha256;
use crate::plan::Symbol;
use crate::prompt::{Prompt, Task};

const MOST_QUESTIONS: usize = 512;
/// With the count above, this keeps the memo to a few megabytes.
const MOST_TOKENS_EACH: usize = 512;

type Key = [u8; 32];

#[derive(Default)]
pub(super) struct Memo(IndexMap<Key, Logprobs>);

impl Memo {
    pub fn key(task: &Task) -> Key {
        let mut bytes = prompt_bytes(&task.prompt);
        for candidate in &task.candidates {
            bytes.push(b'c');
            candidate
                .tokens
                .iter()
                .for_each(|&token| push_symbol(&mut bytes, Symbol::Token(token)));
        }
        // Two types of question can have one prompt, and be read differently.
        task.readout.iter().for_each(|readout| bytes.extend(readout.identity().bytes()));
        sha256(bytes)
    }

    pub fn get(&self, key: &Key) -> Option<&Logprobs> {
        self.0.get(key)
    }

    pub fn insert(&mut self, key: Key, logprobs: &Logprobs) {
        if logprobs.iter().map(Vec::len).sum::<usize>() <= MOST_TOKENS_EACH {
            self.0.shift_remove(&key);
            self.0.insert(key, logprobs.clone());
        }
        if self.0.len() > MOST_QUESTIONS {
            self.0.shift_remove_index(0);
        }
    }
}

/// The prompt as bytes that are the same on every platform and in every release.
pub(super) fn prompt_bytes(prompt: &Prompt) -> Vec<u8> {
    let mut bytes = Vec::new();
    prompt.symbols().for_each(|symbol| push_symbol(&mut bytes, symbol));
    bytes
}

fn push_symbol(bytes: &mut Vec<u8>, symbol: Symbol) {
    match symbol {
        Symbol::Token(token) => {
            bytes.push(b't');
            bytes.extend(token.to_le_bytes());
        }
        Symbol::Image(part) => {
            bytes.push(b'i');
            bytes.extend(part.image);
        }
    }
}
