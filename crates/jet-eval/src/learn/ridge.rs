//! Ridge regression in its dual form, which gives every leave-one-out prediction at no more cost.

use faer::linalg::solvers::DenseSolveCore;
use faer::{Mat, Side};
use ndarray::{Array1, Array2, Axis};

use crate::groups::members;

/// The regression of `targets` on rows with the inner products `gram`.
pub(crate) struct Ridge<'a> {
    /// A new row's prediction is its inner products with the rows times these, plus their sum.
    pub duals: Array2<f64>,
    targets: &'a Array2<f64>,
    /// The rows of each group that has several.
    copies: Vec<Vec<usize>>,
    inverse: Array2<f64>,
}

impl<'a> Ridge<'a> {
    pub fn fit(
        gram: &Array2<f32>,
        targets: &'a Array2<f64>,
        groups: &[usize],
        penalty: f64,
    ) -> Self {
        // Adding one gives every row a constant input, whose weight is the intercept.
        let mut system = gram.mapv(|product| f64::from(product) + 1.0);
        system.diag_mut().map_inplace(|value| *value += penalty);
        let inverse = inverse(&system);
        let copies = members(groups).into_iter().filter(|rows| rows.len() > 1).collect();
        Self { duals: inverse.dot(targets), targets, copies, inverse }
    }

    pub fn intercepts(&self) -> Array1<f64> {
        self.duals.sum_axis(Axis(0))
    }

    /// For each row, the prediction of a regression that has seen neither its group nor the rows of
    /// `fold`, which is whole groups.
    pub fn held_out(&self, fold: &[usize]) -> Array2<f64> {
        let across = self.inverse.select(Axis(1), fold);
        let within = inverse(&across.select(Axis(0), fold));
        let fold_misses = within.dot(&self.duals.select(Axis(0), fold));
        // The inverse and the duals of a regression without the fold follow from these.
        let (through, duals) = (across.dot(&within), &self.duals - across.dot(&fold_misses));
        let diagonal = &self.inverse.diag() - (&through * &across).sum_axis(Axis(1));
        let mut misses = &duals / &diagonal.insert_axis(Axis(1));
        let mut replace = |rows: &[usize], new: Array2<f64>| {
            rows.iter()
                .zip(new.outer_iter())
                .for_each(|(&row, it)| misses.row_mut(row).assign(&it));
        };
        for rows in self.copies.iter().filter(|rows| !fold.contains(&rows[0])) {
            let of_group = |matrix: &Array2<f64>| matrix.select(Axis(0), rows);
            let block = of_group(&self.inverse).select(Axis(1), rows)
                - of_group(&through).dot(&of_group(&across).t());
            replace(rows, inverse(&block).dot(&of_group(&duals)));
        }
        replace(fold, fold_misses);
        self.targets - misses
    }
}

/// Of a positive definite matrix. Only hidden states that are not finite give another kind. The
/// result is then no number, and the profile refuses the head.
fn inverse(matrix: &Array2<f64>) -> Array2<f64> {
    let (rows, columns) = matrix.dim();
    let cholesky =
        Mat::from_fn(rows, columns, |row, column| matrix[[row, column]]).llt(Side::Lower);
    let inverse = cholesky.map_or_else(|_| Mat::full(rows, columns, f64::NAN), |it| it.inverse());
    Array2::from_shape_fn(matrix.dim(), |(row, column)| inverse[(column, row)])
}

#[cfg(test)]
mod tests {
    use rand::{Rng, SeedableRng};
    use rand_chacha::ChaCha8Rng;

    use super::*;

    #[test]
    fn hidden_states_that_are_no_numbers_give_none_and_do_not_panic() {
        let targets = Array2::ones((3, 2));
        let ridge = Ridge::fit(&Array2::from_elem((3, 3), f32::NAN), &targets, &[0, 1, 1], 0.1);
        assert!(ridge.held_out(&[0]).iter().all(|it| it.is_nan()));
    }

    #[test]
    fn a_held_out_prediction_is_that_of_a_fit_without_its_group() {
        let mut rng = ChaCha8Rng::seed_from_u64(1);
        for (rows, width, penalty) in [(5, 3, 0.5), (13, 40, 0.03), (37, 5, 0.03), (20, 20, 2.0)] {
            let inputs = Array2::from_shape_fn((rows, width), |_| rng.random_range(-0.5..0.5_f32));
            let targets = Array2::from_shape_fn((rows, 3), |_| rng.random_range(0.0..1.0));
            let gram = inputs.dot(&inputs.t());
            let groups: Vec<_> =
                (0..rows).map(|row| if row < 4 { row.min(2) } else { 4 + row / 5 }).collect();
            let all = Ridge::fit(&gram, &targets, &groups, penalty);
            for fold in [vec![], vec![0], vec![1, 4], vec![2, 3]] {
                let held_out = all.held_out(&fold);
                for row in 0..rows {
                    let is_seen =
                        |other: &usize| groups[*other] != groups[row] && !fold.contains(other);
                    let seen: Vec<_> = (0..rows).filter(is_seen).collect();
                    let (across, kept) =
                        (gram.select(Axis(1), &seen), targets.select(Axis(0), &seen));
                    let fit = Ridge::fit(&across.select(Axis(0), &seen), &kept, &[], penalty);
                    let predicted =
                        across.row(row).mapv(f64::from).dot(&fit.duals) + fit.intercepts();
                    let miss = predicted - held_out.row(row);
                    assert!(miss.dot(&miss) < 1e-14, "{rows} rows without {fold:?}: {miss}");
                }
            }
        }
    }
}
