//! Generates the bounded body of a reasoning block.

use std::sync::Arc;

use rand::distr::weighted::WeightedIndex;
use rand::{Rng, SeedableRng};
use rand_chacha::ChaCha8Rng;
use sha2::Digest;

use super::evaluator::{Evaluator, not_a_number};
use super::{ShouldStop, memo};
use crate::plan::{Runtime, Symbol, Token, Tree};
use crate::prompt::{Prompt, Tokenizer};
use crate::{Error, Thought, ThoughtEnd};

// Greedy decoding makes reasoning models repeat themselves, so the body is sampled, mildly.
const TEMPERATURE: f64 = 0.6;
const TOP_K: usize = 20;

/// How reasoning is generated.
pub struct Thinker {
    pub tokenizer: Arc<Tokenizer>,
    pub end_marker: String,
    /// The most body tokens for each question.
    pub budget: usize,
    pub seed: u64,
}

impl Thinker {
    /// Continues a prompt that ends in an open reasoning block. Later prompts will share its first
    /// `shared` symbols.
    pub(super) fn think<R: Runtime>(
        &self,
        evaluator: &mut Evaluator<R>,
        prompt: &Prompt,
        shared: usize,
        stop: ShouldStop,
    ) -> Result<Thought, Error> {
        // Seeding from the prompt keeps a question's thoughts apart from its neighbours in the run.
        let seed = memo::hash_prompt(prompt).chain_update(self.seed.to_le_bytes()).finalize();
        let mut random = ChaCha8Rng::from_seed(seed.into());
        let vocabulary = self.tokenizer.vocabulary();
        let marker = self.end_marker.trim().as_bytes();
        let (mut tokens, mut bytes) = (Vec::new(), Vec::new());
        let (end, body_bytes) = loop {
            if tokens.len() == self.budget {
                // Part of the marker may be out already; the closing will spell all of it.
                let begun = (1..marker.len()).rev().find(|&n| bytes.ends_with(&marker[..n]));
                break (ThoughtEnd::Budget, bytes.len() - begun.unwrap_or(0));
            }
            let mut tree = Tree::default();
            let branch = tree.extend(Tree::ROOT, prompt.symbols().take(shared));
            tree.keep(branch);
            let body = tokens.iter().copied().map(Symbol::Token);
            let node = tree.extend(branch, prompt.symbols().skip(shared).chain(body));
            tree.ask_likeliest(node, TOP_K);
            let token = sample(evaluator.evaluate(&tree, stop)?.at(node), &mut random)?;

            let before = bytes.len();
            bytes.extend(vocabulary.piece(token));
            let mut starts = (before + 1).saturating_sub(marker.len())..bytes.len();
            if let Some(start) = starts.find(|&start| bytes[start..].starts_with(marker)) {
                break (ThoughtEnd::Marker, start);
            }
            if vocabulary.ends_turn(token) {
                break (ThoughtEnd::EndOfTurn, before);
            }
            tokens.push(token);
        };
        self.cut(&mut tokens, &bytes[..body_bytes]);
        Ok(Thought { text: self.tokenizer.spell(&tokens), tokens, end })
    }

    /// Makes `tokens` spell `body` and no more, also where the marker began inside a token.
    fn cut(&self, tokens: &mut Vec<Token>, body: &[u8]) {
        let (mut whole, mut spelled) = (0, 0);
        for &token in tokens.iter() {
            let end = spelled + self.tokenizer.vocabulary().piece(token).len();
            if end > body.len() {
                break;
            }
            (whole, spelled) = (whole + 1, end);
        }
        tokens.truncate(whole);
        if spelled < body.len() {
            tokens.extend(self.tokenizer.continuation(&String::from_utf8_lossy(&body[spelled..])));
            tokens.truncate(self.budget);
        }
    }
}

fn sample(likeliest: &[(Token, f32)], random: &mut ChaCha8Rng) -> Result<Token, Error> {
    let weights = likeliest.iter().map(|&(_, logprob)| (f64::from(logprob) / TEMPERATURE).exp());
    let weights = WeightedIndex::new(weights).map_err(|_| not_a_number())?;
    Ok(likeliest[random.sample(weights)].0)
}
