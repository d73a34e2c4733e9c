//! Log-probabilities from a row of logits, on the host.

use jet_core::plan::{Reading, Token};
use jet_kernels::exp_of_negative;

/// The loops below work on arrays of this many floats, which compilers turn into vector code.
const LANES: usize = 16;

/// Reads these tokens, which must index `logits`.
pub(crate) fn of_tokens(logits: &[f32], tokens: &[Token]) -> Reading {
    let normaliser = log_sum_exp(logits);
    tokens.iter().map(|&token| (token, logits[token as usize] - normaliser)).collect()
}

/// Reads so many of the likeliest tokens, likeliest first.
pub(crate) fn likeliest(logits: &[f32], count: usize) -> Reading {
    let (normaliser, mut best) = (log_sum_exp(logits), Reading::with_capacity(count + 1));
    for next in (0..).zip(logits.iter().map(|logit| logit - normaliser)) {
        if best.len() < count || best.last().is_some_and(|last| next.1 > last.1) {
            best.insert(best.partition_point(|kept| kept.1 >= next.1), next);
            best.truncate(count);
        }
    }
    best
}

/// NaN if any logit is.
fn log_sum_exp(logits: &[f32]) -> f32 {
    let larger = |a: f32, b: f32| if b > a { b } else { a };
    let top = fold_lanes(logits, f32::MIN, larger).into_iter().fold(f32::MIN, larger);
    let sums = fold_lanes(logits, 0.0, |sum, logit| sum + exp_of_negative(logit - top));
    top + sums.into_iter().sum::<f32>().ln()
}

#[inline(always)]
fn fold_lanes(values: &[f32], start: f32, step: impl Fn(f32, f32) -> f32) -> [f32; LANES] {
    let (chunks, rest) = values.as_chunks::<LANES>();
    let mut lanes = [start; LANES];
    for chunk in chunks {
        lanes = std::array::from_fn(|lane| step(lanes[lane], chunk[lane]));
    }
    lanes.iter_mut().zip(rest).for_each(|(lane, &value)| *lane = step(*lane, value));
    lanes
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn the_normaliser_equals_the_exact_one_at_any_length_and_scale() {
        for (length, scale) in [(1, 1.0), (15, 3.0), (16, 0.0), (1001, 200.0), (49_152, 12.0)] {
            let logits: Vec<f32> = (0..length).map(|i| (i as f32 * 1.7).sin() * scale).collect();
            let wide: Vec<f64> = logits.iter().copied().map(f64::from).collect();
            let exact = jet_core::scoring::log_sum_exp(&wide);
            assert!((f64::from(log_sum_exp(&logits)) - exact).abs() < 1e-4, "{length} {scale}");
        }
    }

    #[test]
    fn masked_tokens_add_nothing_and_nan_spreads() {
        assert!(log_sum_exp(&[0.0, f32::NEG_INFINITY]).abs() < 1e-6);
        assert!(log_sum_exp(&[0.0, f32::NAN]).is_nan());
    }

    #[test]
    fn the_likeliest_come_first() {
        let best = likeliest(&[1.0, 5.0, 3.0, 5.0, 4.0], 3);
        assert_eq!(best.iter().map(|(token, _)| *token).collect::<Vec<_>>(), [1, 3, 4]);
    }
}
