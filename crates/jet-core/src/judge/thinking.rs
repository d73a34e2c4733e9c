//! Generates the bounded body of a reasoning block.

use std::sync::Arc;

use rand::distr::Open01;
use rand::{Rng, SeedableRng};
use rand_chacha::ChaCha8Rng;

use super::evaluator::not_a_number;
use super::memo;
use crate::hash::sha256;
use crate::plan::Token;
use crate::prompt::{Prompt, Tokenizer};
use crate::{Error, Thought, ThoughtEnd};

// Greedy decoding makes reasoning models repeat themselves, so the body is sampled, mildly.
const TEMPERATURE: f64 = 0.6;
pub(super) const TOP_K: usize = 20;

/// How reasoning is generated.
pub struct Thinker {
    pub tokenizer: Arc<Tokenizer>,
    pub end_marker: String,
    /// The most body tokens for each question.
    pub budget: usize,
    pub seed: u64,
}

/// One question's reasoning, as far as it has come.
pub(super) struct Reasoning<'a> {
    thinker: &'a Thinker,
    random: ChaCha8Rng,
    pub tokens: Vec<Token>,
    /// The text of the tokens.
    bytes: Vec<u8>,
}

impl<'a> Reasoning<'a> {
    /// For a prompt that ends in an open reasoning block.
    pub fn new(thinker: &'a Thinker, prompt: &Prompt) -> Self {
        // Seeding from the prompt keeps a question's draws apart from its neighbours in the run.
        let seed = sha256([&memo::prompt_bytes(prompt)[..], &thinker.seed.to_le_bytes()].concat());
        let random = ChaCha8Rng::from_seed(seed);
        Self { thinker, random, tokens: Vec::new(), bytes: Vec::new() }
    }

    pub fn tokens_left(&self) -> usize {
        self.thinker.budget - self.tokens.len()
    }

    /// Draws the next token from the likeliest. Returns the thought if that ends it.
    pub fn draw(&mut self, likeliest: &[(Token, f32)]) -> Result<Option<Thought>, Error> {
        let token = sample(likeliest, &mut self.random, self.tokens.len())?;
        let vocabulary = self.thinker.tokenizer.vocabulary();
        let marker = self.thinker.marker();
        let before = self.bytes.len();
        self.bytes.extend(vocabulary.piece(token));
        let mut starts = (before + 1).saturating_sub(marker.len())..self.bytes.len();
        if let Some(start) = starts.find(|&start| self.bytes[start..].starts_with(marker)) {
            return Ok(Some(self.end(ThoughtEnd::Marker, start)));
        }
        if vocabulary.ends_turn(token) {
            return Ok(Some(self.end(ThoughtEnd::EndOfTurn, before)));
        }
        self.tokens.push(token);
        Ok(self.end_if_out_of_budget())
    }

    /// The thought, if the budget allows no more.
    pub fn end_if_out_of_budget(&self) -> Option<Thought> {
        // Part of the marker may be out already; the closing will write all of it.
        let marker = self.thinker.marker();
        let begun = || (1..marker.len()).rev().find(|&n| self.bytes.ends_with(&marker[..n]));
        let end = || self.end(ThoughtEnd::Budget, self.bytes.len() - begun().unwrap_or(0));
        (self.tokens_left() == 0).then(end)
    }

    fn end(&self, end: ThoughtEnd, body_bytes: usize) -> Thought {
        let mut tokens = self.tokens.clone();
        self.thinker.cut(&mut tokens, &self.bytes[..body_bytes]);
        Thought { text: self.thinker.tokenizer.detokenize(&tokens), tokens, end }
    }
}

impl Thinker {
    fn marker(&self) -> &[u8] {
        self.end_marker.trim().as_bytes()
    }

    /// Makes `tokens` stand for `body` and no more, also where the marker began inside a token.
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

/// Gumbel-max sampling. Each token's noise depends only on the seed, the step and the token, so
/// rounding that differs with a pass's other tokens can change only a near tie.
fn sample(
    likeliest: &[(Token, f32)],
    random: &mut ChaCha8Rng,
    step: usize,
) -> Result<Token, Error> {
    random.set_stream(step as u64);
    let perturbed = likeliest.iter().map(|&(token, logprob)| {
        random.set_word_pos(2 * u128::from(token.unsigned_abs()));
        let gumbel = -(-random.sample::<f64, _>(Open01).ln()).ln();
        (token, f64::from(logprob) / TEMPERATURE + gumbel)
    });
    let winner =
        perturbed.max_by(|a, b| a.1.total_cmp(&b.1)).filter(|(_, value)| value.is_finite());
    winner.map(|(token, _)| token).ok_or_else(not_a_number)
}

#[cfg(test)]
mod tests {
    use super::*;

    fn draws(likeliest: &[(Token, f32)]) -> Vec<Token> {
        let mut random = ChaCha8Rng::seed_from_u64(1);
        (0..4000).map(|step| sample(likeliest, &mut random, step).unwrap()).collect()
    }

    #[test]
    fn tokens_are_drawn_by_their_tempered_probabilities() {
        let probabilities = [0.6f64, 0.3, 0.1];
        let likeliest =
            [0, 1, 2].map(|i| (i as Token, (probabilities[i].ln() * TEMPERATURE) as f32));
        let drawn = draws(&likeliest);
        for (token, probability) in (0..).zip(probabilities) {
            let share = drawn.iter().filter(|&&it| it == token).count() as f64 / 4000.0;
            assert!((share - probability).abs() < 0.025, "{share} for {probability}");
        }
    }

    #[test]
    fn rounding_that_reorders_the_tokens_changes_hardly_any_draw() {
        let before = draws(&[(7, -0.699), (3, -0.701)]);
        let after = draws(&[(3, -0.699), (7, -0.701)]);
        assert!(before.iter().zip(after).filter(|(a, b)| *a != b).count() < 20);
    }

    #[test]
    fn a_model_that_gives_no_numbers_is_an_error() {
        for likeliest in [&[][..], &[(1, f32::NAN)], &[(1, f32::NEG_INFINITY)]] {
            assert!(sample(likeliest, &mut ChaCha8Rng::seed_from_u64(1), 0).is_err());
        }
    }
}
