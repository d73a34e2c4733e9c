//! Binary search over numbers.

/// The largest number up to `most` that passes a test which all smaller ones pass, or else zero. Zero
/// itself is never tested.
pub fn largest(most: usize, passes: impl Fn(usize) -> bool) -> usize {
    let (mut passing, mut failing) = (0, most + 1);
    while failing - passing > 1 {
        let middle = passing.midpoint(failing);
        *if passes(middle) { &mut passing } else { &mut failing } = middle;
    }
    passing
}
