//! Deals rows into folds, with each group of copies in one.

use indexmap::IndexMap;

/// The fewest rows that give a prior, the fewest labels that give a fit, and the fewest groups that
/// give folds.
pub(crate) const MIN_ROWS: usize = 10;

/// The rows of each group, in the order in which the groups first come.
pub(crate) fn members(groups: &[usize]) -> Vec<Vec<usize>> {
    let mut members = IndexMap::<_, Vec<_>>::new();
    groups.iter().enumerate().for_each(|(row, group)| members.entry(group).or_default().push(row));
    members.into_values().collect()
}

/// Each row's fold, where the groups take the `folds` in turn.
pub(crate) fn deal(groups: &[usize], folds: impl Iterator<Item = usize> + Clone) -> Vec<usize> {
    let mut dealt = vec![0; groups.len()];
    for (rows, fold) in members(groups).into_iter().zip(folds.cycle()) {
        rows.into_iter().for_each(|row| dealt[row] = fold);
    }
    dealt
}

/// The same groups, or one for each row if they are too few to hold any out.
pub(crate) fn or_apart(groups: Vec<usize>) -> Vec<usize> {
    if members(&groups).len() < MIN_ROWS { (0..groups.len()).collect() } else { groups }
}

/// Kish's design effect: how many rows tell as much as one would without copies.
pub(crate) fn design_effect(groups: &[usize]) -> f64 {
    let squares: usize = members(groups).iter().map(|rows| rows.len().pow(2)).sum();
    (squares as f64 / groups.len() as f64).max(1.0)
}
