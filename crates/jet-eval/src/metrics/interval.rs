//! Shares with their 95% intervals.

use serde::Serialize;

const Z_95: f64 = 1.959_963_984_540_054;

/// A measured figure and its 95% interval. A share's is Wilson's.
#[derive(Debug, Clone, Copy, PartialEq, Serialize)]
pub struct Estimate {
    pub value: f64,
    pub low: f64,
    pub high: f64,
}

impl Estimate {
    pub(crate) fn of_count(hits: usize, rows: usize) -> Self {
        Self::wilson(hits as f64 / rows as f64, rows as f64)
    }

    /// The plain mean of several shares, each given as `(hits, rows)`.
    ///
    /// A bootstrap collapses when classes have one or two rows, as with 77 intents in 150 rows.
    /// So this is the Wilson interval at the size of a single sample with the same variance.
    pub(crate) fn of_mean_share(counts: &[(usize, usize)], design_effect: f64) -> Self {
        let shares = || counts.iter().map(|&(hits, n)| (hits as f64 / n as f64, n as f64));
        let classes = counts.len() as f64;
        let value = shares().map(|(share, _)| share).sum::<f64>() / classes;
        let if_alike = classes.powi(2) / shares().map(|(_, n)| 1.0 / n).sum::<f64>();
        let variance = shares().map(|(p, n)| p * (1.0 - p) / n).sum::<f64>() / classes.powi(2);
        let as_seen = if variance > 0.0 { value * (1.0 - value) / variance } else { if_alike };
        Self::wilson(value, if_alike.min(as_seen) / design_effect)
    }

    pub(crate) fn around(value: f64, standard_error: f64) -> Self {
        Self { value, low: value - Z_95 * standard_error, high: value + Z_95 * standard_error }
    }

    /// The gain in accuracy on the same rows, of which so many became right and so many wrong.
    ///
    /// One more row of each kind (Bonett and Price) keeps a few changes from looking certain.
    pub(crate) fn of_paired_counts(fixed: usize, broken: usize, rows: usize) -> Self {
        let padded = (rows + 2) as f64;
        let [up, down] = [fixed, broken].map(|count| (count + 1) as f64 / padded);
        let Self { low, high, .. } =
            Self::around(up - down, ((up + down - (up - down).powi(2)) / padded).sqrt());
        let value = (fixed as f64 - broken as f64) / rows as f64;
        Self { value, low: low.clamp(-1.0, value), high: high.clamp(value, 1.0) }
    }

    pub(crate) fn wilson(value: f64, rows: f64) -> Self {
        let pull = Z_95 * Z_95 / rows;
        let centre = (value + pull / 2.0) / (1.0 + pull);
        let reach = Z_95 * ((value * (1.0 - value) + pull / 4.0) / rows).sqrt() / (1.0 + pull);
        Self {
            value,
            low: (centre - reach).clamp(0.0, value),
            high: (centre + reach).clamp(value, 1.0),
        }
    }
}

#[cfg(test)]
mod tests {
    use rand::{Rng, SeedableRng};
    use rand_chacha::ChaCha8Rng;

    use super::*;

    #[test]
    fn the_interval_of_a_paired_difference_covers_the_truth_and_is_not_needlessly_wide() {
        let mut rng = ChaCha8Rng::seed_from_u64(1);
        for (rows, up, down) in [(30, 0.2, 0.05), (100, 0.05, 0.05), (400, 0.02, 0.1)] {
            let covers = |_: &usize| {
                let draws: Vec<f64> = (0..rows).map(|_| rng.random()).collect();
                let fixed = draws.iter().filter(|&&draw| draw < up).count();
                let broken = draws.iter().filter(|&&draw| draw > 1.0 - down).count();
                let Estimate { low, high, .. } = Estimate::of_paired_counts(fixed, broken, rows);
                (low..=high).contains(&(up - down))
            };
            let covered = (0..2000).filter(covers).count();
            assert!((1860..1970).contains(&covered), "{covered} of 2000 for {rows} rows");
        }
    }

    #[test]
    fn the_interval_of_a_mean_share_covers_the_truth_and_is_not_needlessly_wide() {
        let mut rng = ChaCha8Rng::seed_from_u64(1);
        let many_small: Vec<_> = (0..77).map(|class| (0.3 + 0.005 * class as f64, 2)).collect();
        for classes in [vec![(0.8, 50), (0.9, 100)], vec![(0.5, 15), (0.98, 200)], many_small] {
            let truth = classes.iter().map(|class| class.0).sum::<f64>() / classes.len() as f64;
            let covered = (0..2000)
                .filter(|_| {
                    let counts: Vec<_> = classes
                        .iter()
                        .map(|&(p, n)| ((0..n).filter(|_| rng.random_bool(p)).count(), n))
                        .collect();
                    let estimate = Estimate::of_mean_share(&counts, 1.0);
                    (estimate.low..=estimate.high).contains(&truth)
                })
                .count();
            assert!((1850..1985).contains(&covered), "{covered} of 2000 for {classes:?}");
        }
    }
}
