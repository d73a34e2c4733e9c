//! Limited-memory BFGS. A question may have 4,096 offsets, too many for Newton's method.

use std::collections::VecDeque;

const MAX_STEPS: usize = 200;
const MEMORY: usize = 8;
const MAX_HALVINGS: i32 = 50;
const SUFFICIENT_DECREASE: f64 = 1e-4;
const RELATIVE_TOLERANCE: f64 = 1e-10;

/// One past step: how the point moved, and how the gradient changed with it.
struct Curvature {
    moved: Vec<f64>,
    turned: Vec<f64>,
}

/// The minimum of a smooth function with one valley. `objective` gives the value and gradient.
pub(crate) fn minimise(objective: impl Fn(&[f64]) -> (f64, Vec<f64>), start: Vec<f64>) -> Vec<f64> {
    let mut point = start;
    let (mut value, mut gradient) = objective(&point);
    let mut history = VecDeque::new();
    for _ in 0..MAX_STEPS {
        let uphill = newton_like_step(&gradient, &history);
        let slope = dot(&gradient, &uphill);
        let accepted = (0..MAX_HALVINGS).find_map(|halvings| {
            let length = 0.5_f64.powi(halvings);
            let next = plus(&point, -length, &uphill);
            let (next_value, next_gradient) = objective(&next);
            let falls = next_value < value - SUFFICIENT_DECREASE * length * slope;
            falls.then_some((next, next_value, next_gradient))
        });
        let Some((next, next_value, next_gradient)) = accepted else { break };
        let moved = plus(&next, -1.0, &point);
        let turned = plus(&next_gradient, -1.0, &gradient);
        if dot(&moved, &turned) > 0.0 {
            history.push_front(Curvature { moved, turned });
            history.truncate(MEMORY);
        }
        let settled = value - next_value <= RELATIVE_TOLERANCE * value.abs();
        (point, value, gradient) = (next, next_value, next_gradient);
        if settled {
            break;
        }
    }
    point
}

/// The gradient times an estimate of the inverse Hessian. `history` is newest first.
fn newton_like_step(gradient: &[f64], history: &VecDeque<Curvature>) -> Vec<f64> {
    let mut step = gradient.to_vec();
    let mut shares = Vec::with_capacity(history.len());
    for past in history {
        let share = dot(&past.moved, &step) / dot(&past.moved, &past.turned);
        step = plus(&step, -share, &past.turned);
        shares.push(share);
    }
    let scale = match history.front() {
        Some(last) => dot(&last.moved, &last.turned) / dot(&last.turned, &last.turned),
        None => 1.0 / dot(gradient, gradient).sqrt().max(1.0),
    };
    step.iter_mut().for_each(|x| *x *= scale);
    for (past, share) in history.iter().zip(shares).rev() {
        let back = dot(&past.turned, &step) / dot(&past.moved, &past.turned);
        step = plus(&step, share - back, &past.moved);
    }
    step
}

fn dot(a: &[f64], b: &[f64]) -> f64 {
    a.iter().zip(b).map(|(a, b)| a * b).sum()
}

fn plus(base: &[f64], times: f64, other: &[f64]) -> Vec<f64> {
    base.iter().zip(other).map(|(base, other)| base + times * other).collect()
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn finds_the_bottom_of_a_long_narrow_valley() {
        let stiffness = [1.0, 30.0, 1000.0];
        let bottom = [3.0, -2.0, 0.5];
        let objective = |point: &[f64]| {
            let away = plus(point, -1.0, &bottom);
            let gradient: Vec<_> = away.iter().zip(stiffness).map(|(x, k)| k * x).collect();
            (1.0 + dot(&away, &gradient) / 2.0, gradient)
        };
        let miss = plus(&minimise(objective, vec![0.0; 3]), -1.0, &bottom);
        assert!(dot(&miss, &miss) < 1e-6, "{miss:?}");
    }
}
