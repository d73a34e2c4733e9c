//! Rewires a tiny model so that chosen tokens have chosen successors, or overflow.
//!
//! Each rule owns one dimension of the residual stream, which no layer writes to. Only the rule's
//! first token has a value there, so large that the final norm leaves nothing else, and only its
//! second token's output row reads it.

use crate::draft::Draft;
use crate::sizes::WIDTH;

const MAX_RULES: usize = WIDTH / 2;
const SIGNAL: f32 = 1000.0;
/// The normed signal is about 11, so the successor's logit is about 45 above the rest.
const READOUT: f32 = 4.0;

pub(crate) fn steer(draft: &mut Draft, rules: &[(usize, usize)]) {
    assert!(rules.len() <= MAX_RULES, "a tiny model has room for {MAX_RULES} successors");
    for ending in ["attn_output.weight", "ffn_down.weight"] {
        for matrix in draft.values_mut(ending) {
            let row_length = matrix.len() / WIDTH;
            matrix[..rules.len() * row_length].fill(0.0);
        }
    }
    let mut connect = |name: &str, value: f32, token_of: fn(&(usize, usize)) -> usize| {
        let table = draft.values_mut(name).next().expect("both tables precede the layers");
        for (token, row) in table.chunks_mut(WIDTH).enumerate() {
            for (cell, rule) in row.iter_mut().zip(rules) {
                *cell = if token_of(rule) == token { value } else { 0.0 };
            }
        }
    };
    connect("token_embd.weight", SIGNAL, |rule| rule.0);
    connect("output.weight", READOUT, |rule| rule.1);
    // Equal weights, so that two successors of one token are equally likely.
    draft.values_mut("output_norm.weight").for_each(|norm| norm.fill(1.0));
}

/// Makes what the first layer caches of one token infinite, and of no other.
pub(crate) fn overflow_at(draft: &mut Draft, token: usize) {
    let table = draft.values_mut("token_embd.weight").next().expect("every model has the table");
    for (other, row) in table.chunks_mut(WIDTH).enumerate() {
        row[0] = if other == token { SIGNAL } else { 0.0 };
    }
    for name in ["attn_v", "attn_qkv"] {
        for matrix in draft.values_mut(&format!("blk.0.{name}.weight")) {
            matrix.chunks_mut(WIDTH).for_each(|row| row[0] = f32::MAX);
        }
    }
}
