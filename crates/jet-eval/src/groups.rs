//! Sorts things into groups, which stay in the order of their first members.

use std::hash::Hash;

use indexmap::IndexMap;

/// The fewest rows that give a prior, the fewest labels that give a fit, and the fewest groups that
/// give folds.
pub(crate) const MIN_ROWS: usize = 10;

pub(crate) fn group_by<T, K: Hash + Eq>(
    items: impl IntoIterator<Item = T>,
    key: impl Fn(&T) -> K,
) -> IndexMap<K, Vec<T>> {
    let mut groups = IndexMap::<_, Vec<_>>::new();
    items.into_iter().for_each(|item| groups.entry(key(&item)).or_default().push(item));
    groups
}

/// The groups that are large enough for a fit, and the items left over.
pub(crate) fn frequent<T>(items: Vec<T>, key: impl Fn(&T) -> String) -> (Vec<Vec<T>>, Vec<T>) {
    let (large, small): (Vec<_>, Vec<_>) =
        group_by(items, key).into_values().partition(|group| group.len() >= MIN_ROWS);
    (large, small.into_iter().flatten().collect())
}

/// The rows of each group, from the group of each row.
pub(crate) fn members(groups: &[usize]) -> Vec<Vec<usize>> {
    group_by(0..groups.len(), |&row| groups[row]).into_values().collect()
}

/// Kish's design effect: how many rows tell as much as one would without copies.
pub(crate) fn design_effect(groups: &[usize]) -> f64 {
    let squares: usize = members(groups).iter().map(|rows| rows.len().pow(2)).sum();
    (squares as f64 / groups.len() as f64).max(1.0)
}
