//! Exact bounds for a sample that is drawn without replacement.

use jet_core::bisection::largest;

/// So many rows, of which `sample` are drawn at random.
#[derive(Clone, Copy)]
pub(super) struct Draw {
    pub rows: usize,
    pub sample: usize,
}

impl Draw {
    /// The chance of drawing at most `found` of so many `marked` rows.
    pub fn at_most(self, found: usize, marked: usize) -> f64 {
        let Self { rows, sample } = self;
        let marked = marked.min(rows);
        let chance = |count| {
            let ways = ln_choose(marked, count) + ln_choose(rows - marked, sample - count);
            (ways - ln_choose(rows, sample)).exp()
        };
        // Those further out are negligible, since a deviation is less than the root of the mean.
        let mean = sample as f64 * marked as f64 / rows as f64;
        let tail = (mean.min(found as f64) - 8.0 * mean.sqrt() - 8.0) as usize;
        let fewest = (sample + marked).saturating_sub(rows).max(tail);
        (fewest..=found.min(marked).min(sample)).map(chance).sum()
    }

    /// How many rows are marked at least, but for this `risk`, if so many were `found`.
    pub fn lower_bound(self, found: usize, risk: f64) -> usize {
        let is_too_few = |marked| found > 0 && self.at_most(found - 1, marked) >= 1.0 - risk;
        largest(self.rows, |bound| is_too_few(bound - 1))
    }
}

fn ln_choose(all: usize, some: usize) -> f64 {
    let ln_factorial = |number: usize| libm::lgamma(number as f64 + 1.0);
    ln_factorial(all) - ln_factorial(some) - ln_factorial(all - some)
}

#[cfg(test)]
mod tests {
    use itertools::{Itertools, iproduct};

    use super::*;

    #[test]
    fn the_chances_are_those_of_counting_every_possible_sample() {
        for (sample, marked, found) in iproduct!(0..=9, 0..=9, 0..=9) {
            let counts = (0..9)
                .combinations(sample)
                .map(|it| it.iter().filter(|&&row| row < marked).count());
            let counts = counts.collect_vec();
            let share =
                counts.iter().filter(|&&it| it <= found).count() as f64 / counts.len() as f64;
            assert!((Draw { rows: 9, sample }.at_most(found, marked) - share).abs() < 1e-12);
        }
    }

    #[test]
    fn a_lower_bound_is_too_high_no_more_often_than_its_risk() {
        for (rows, sample, marked) in [(500, 100, 10), (5000, 300, 900), (100_000, 20_000, 30_000)]
        {
            let draw = Draw { rows, sample };
            let sound = largest(sample, |found| draw.lower_bound(found, 0.025) <= marked);
            let risk = 1.0 - draw.at_most(sound, marked);
            assert!((0.005..=0.025).contains(&risk), "{risk} for {rows}");
        }
    }
}
