//! Drawing some rows evenly at random, in one pass and from a stream too.

use std::collections::BTreeMap;

use jet_core::hash::sha256;
use serde::{Deserialize, Serialize};

/// So many rows, which the seed chooses.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize)]
pub struct Sample {
    pub rows: u64,
    pub seed: u64,
}

impl Sample {
    /// The items that are drawn, in their order, and how many there were in all.
    ///
    /// Each place gets a random rank, and the lowest are kept. So a larger sample holds a smaller one.
    /// Resuming draws the sample again: never change the ranks.
    pub fn draw<T, E>(self, items: impl Iterator<Item = Result<T, E>>) -> Result<(Vec<T>, u64), E> {
        let (mut lowest, mut count) = (BTreeMap::new(), 0_u64);
        for item in items {
            let rank = sha256([self.seed, count].map(u64::to_le_bytes).as_flattened());
            lowest.insert(rank, (count, item?));
            if lowest.len() as u64 > self.rows {
                lowest.pop_last();
            }
            count += 1;
        }
        let by_place: BTreeMap<_, _> = lowest.into_values().collect();
        Ok((by_place.into_values().collect(), count))
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn every_row_is_as_likely_as_any_other_and_they_keep_their_order() {
        let mut drawn = [0; 20];
        for seed in 0..2000 {
            let (rows, count) = Sample { rows: 5, seed }.draw((0..20).map(Ok::<_, ()>)).unwrap();
            assert!(count == 20 && rows.len() == 5 && rows.is_sorted_by(|a, b| a < b), "{rows:?}");
            rows.into_iter().for_each(|row| drawn[row] += 1);
        }
        assert!(drawn.iter().all(|times| (430..570).contains(times)), "{drawn:?}");
    }
}
