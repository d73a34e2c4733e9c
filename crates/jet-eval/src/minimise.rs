//! Limited-memory BFGS. A question may have 4,096 offsets, too many for Newton's method.

use lbfgs::Lbfgs;
use lbfgs::vec_ops::{inner_product, inplace_vec_add, norm2, scalar_mult};

const MAX_STEPS: usize = 200;
const MEMORY: usize = 8;
const MAX_HALVINGS: i32 = 50;
const SUFFICIENT_DECREASE: f64 = 1e-4;
const RELATIVE_TOLERANCE: f64 = 1e-10;

/// The minimum of a smooth function with one valley. `objective` gives the value and gradient.
pub(crate) fn minimise(objective: impl Fn(&[f64]) -> (f64, Vec<f64>), start: Vec<f64>) -> Vec<f64> {
    let mut lbfgs = Lbfgs::new(start.len(), MEMORY).with_sy_epsilon(f64::MIN_POSITIVE);
    let ((mut value, mut gradient), mut point) = (objective(&start), start);
    for _ in 0..MAX_STEPS {
        let mut uphill = gradient.clone();
        lbfgs.update_hessian(&gradient, &point);
        lbfgs.apply_hessian(&mut uphill);
        // Until the curvature is known, a step as long as the gradient would overflow an exponential.
        if uphill == gradient {
            scalar_mult(&mut uphill, norm2(&gradient).max(1.0).recip());
        }
        let slope = inner_product(&gradient, &uphill);
        let accepted = (0..MAX_HALVINGS).find_map(|halvings| {
            let (length, mut next) = (0.5_f64.powi(halvings), point.clone());
            inplace_vec_add(&mut next, &uphill, -length);
            Some((objective(&next), next)).filter(|((next_value, _), _)| {
                *next_value < value - SUFFICIENT_DECREASE * length * slope
            })
        });
        let (last_value, Some(next)) = (value, accepted) else { break };
        ((value, gradient), point) = next;
        if last_value - value <= RELATIVE_TOLERANCE * last_value.abs() {
            break;
        }
    }
    point
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn finds_the_bottom_of_a_long_narrow_valley() {
        let stiffness = [1.0, 30.0, 1000.0];
        let away = |point: &[f64]| [point[0] - 3.0, point[1] + 2.0, point[2] - 0.5];
        let objective = |point: &[f64]| {
            let gradient: Vec<_> = away(point).iter().zip(stiffness).map(|(x, k)| k * x).collect();
            (1.0 + inner_product(&away(point), &gradient) / 2.0, gradient)
        };
        let miss = away(&minimise(objective, vec![0.0; 3]));
        assert!(inner_product(&miss, &miss) < 1e-6, "{miss:?}");
    }
}
