//! Ridge regression in its dual form, which gives every leave-one-out prediction at no more cost.

use ndarray::{Array1, Array2, ArrayView2, Axis, concatenate, s};

/// The regression of `targets` on rows with the inner products `gram`.
pub(super) struct Ridge {
    /// A new row's prediction is its inner products with the rows times these, plus the intercepts.
    pub duals: Array2<f64>,
    pub intercepts: Array1<f64>,
    /// For each row, the prediction of the regression on all the others.
    pub held_out: Array2<f64>,
}

impl Ridge {
    pub fn fit(gram: &Array2<f32>, targets: &Array2<f64>, penalty: f64) -> Self {
        // Adding one gives every row a constant input, whose weight is the intercept.
        let mut system = gram.mapv(|product| f64::from(product) + 1.0);
        system.diag_mut().map_inplace(|value| *value += penalty);
        let inverse = inverse(system.view());
        let duals = inverse.dot(targets);
        let held_out = targets - &duals / &inverse.diag().insert_axis(Axis(1));
        Self { intercepts: duals.sum_axis(Axis(0)), duals, held_out }
    }
}

/// Of a positive definite matrix, by halves, so that all the work is in large products.
fn inverse(matrix: ArrayView2<f64>) -> Array2<f64> {
    let half = matrix.nrows() / 2;
    if half == 0 {
        return matrix.mapv(f64::recip);
    }
    let (first, across) =
        (inverse(matrix.slice(s![..half, ..half])), matrix.slice(s![..half, half..]));
    let solved = first.dot(&across);
    let last = inverse((&matrix.slice(s![half.., half..]) - across.t().dot(&solved)).view());
    let corner = -solved.dot(&last);
    let first = first - corner.dot(&solved.t());
    concatenate![
        Axis(0),
        concatenate![Axis(1), first, corner],
        concatenate![Axis(1), corner.t(), last]
    ]
}

#[cfg(test)]
mod tests {
    use rand::{Rng, SeedableRng};
    use rand_chacha::ChaCha8Rng;

    use super::*;

    #[test]
    fn a_held_out_prediction_is_that_of_a_fit_without_its_row() {
        let mut rng = ChaCha8Rng::seed_from_u64(1);
        for (rows, width, penalty) in [(2, 3, 0.5), (13, 40, 0.03), (37, 5, 0.03), (20, 20, 2.0)] {
            let inputs = Array2::from_shape_fn((rows, width), |_| rng.random_range(-0.5..0.5_f32));
            let targets = Array2::from_shape_fn((rows, 3), |_| rng.random_range(0.0..1.0));
            let gram = inputs.dot(&inputs.t());
            let all = Ridge::fit(&gram, &targets, penalty);
            for row in 0..rows {
                let others: Vec<_> = (0..rows).filter(|&other| other != row).collect();
                let across = gram.select(Axis(1), &others);
                let kept = targets.select(Axis(0), &others);
                let fit = Ridge::fit(&across.select(Axis(0), &others), &kept, penalty);
                let miss = across.row(row).mapv(f64::from).dot(&fit.duals) + fit.intercepts
                    - all.held_out.row(row);
                assert!(miss.dot(&miss) < 1e-14, "{rows} rows: {miss}");
            }
        }
    }
}
