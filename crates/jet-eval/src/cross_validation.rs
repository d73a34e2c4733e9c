//! The k-fold cross-validation that every estimator uses.

use itertools::Itertools;
use rand::SeedableRng;
use rand::seq::SliceRandom;
use rand_chacha::ChaCha8Rng;

use crate::groups::members;

pub(crate) struct Fold {
    pub index: usize,
    pub train: Vec<usize>,
    pub test: Vec<usize>,
}

/// Splits rows into `count` folds, and keeps together those with the same number in `groups`. The
/// groups take the folds in turn, unless there is a `seed` to shuffle them by.
pub(crate) fn group_k_fold(groups: &[usize], count: usize, seed: Option<u64>) -> Vec<Fold> {
    let members = members(groups);
    let mut of_group = (0..count).cycle().take(members.len()).collect_vec();
    seed.into_iter().for_each(|seed| of_group.shuffle(&mut ChaCha8Rng::seed_from_u64(seed)));
    let mut of_row = vec![0; groups.len()];
    for (rows, fold) in members.into_iter().zip(of_group) {
        rows.into_iter().for_each(|row| of_row[row] = fold);
    }
    let fold = |index| {
        let (test, train) = (0..groups.len()).partition(|&row| of_row[row] == index);
        Fold { index, train, test }
    };
    (0..count).map(fold).collect()
}

/// Each row's prediction from a model that has not seen its fold. `fit` trains that model, which is a
/// function from a row to its prediction.
pub(crate) fn cross_val_predict<P, Model: Fn(usize) -> P>(
    folds: &[Fold],
    fit: impl Fn(&Fold) -> Model,
) -> Vec<P> {
    let predictions = folds.iter().flat_map(|fold| {
        let predict = fit(fold);
        fold.test.iter().map(move |&row| (row, predict(row)))
    });
    predictions.sorted_by_key(|&(row, _)| row).map(|(_, prediction)| prediction).collect()
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn each_row_is_predicted_once_by_a_model_that_saw_none_of_its_group() {
        let groups = (0..40).map(|row| row * row % 17).collect_vec();
        for seed in [None, Some(1)] {
            let predictions = cross_val_predict(&group_k_fold(&groups, 4, seed), |fold| {
                let seen = fold.train.iter().map(|&row| groups[row]).unique().collect_vec();
                move |row| (row, seen.clone())
            });
            assert_eq!(predictions.len(), 40);
            for (place, (row, seen)) in predictions.into_iter().enumerate() {
                // Of the nine groups, a fold has two or three.
                assert!(row == place && !seen.contains(&groups[row]) && seen.len() >= 6);
            }
        }
    }
}
