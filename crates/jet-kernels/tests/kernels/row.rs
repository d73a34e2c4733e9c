use jet_kernels::{Nonlinearity, RowOperation};
use rand::Rng;

use crate::instruction_sets;
use crate::numbers::seeded;

fn plain(operation: RowOperation, row: &[f64], other: &[f64], at: usize) -> f64 {
    let (x, count) = (row[at], row.len() as f64);
    match operation {
        RowOperation::Add => x + other[at],
        RowOperation::Multiply => x * other[at],
        RowOperation::Scale { factor, bias } => x * f64::from(factor) + f64::from(bias),
        RowOperation::Normalise { centres, epsilon } => {
            let centre = if centres { row.iter().sum::<f64>() / count } else { 0.0 };
            let square = row.iter().map(|value| (value - centre).powi(2)).sum::<f64>() / count;
            (x - centre) / (square + f64::from(epsilon)).sqrt()
        }
        RowOperation::Activate { function, gates } => {
            let inner = std::f64::consts::FRAC_2_PI.sqrt() * (x + 0.044_715 * x.powi(3));
            let bent = match function {
                Nonlinearity::Silu => x / (1.0 + (-x).exp()),
                Nonlinearity::Gelu => 0.5 * x * (1.0 + inner.tanh()),
            };
            if gates { bent * other[at] } else { bent }
        }
        RowOperation::ClampedSwiglu { slope, limit } => {
            let (x, up) = (x.min(limit.into()), other[at].clamp((-limit).into(), limit.into()));
            x / (1.0 + (-f64::from(slope) * x).exp()) * (up + 1.0)
        }
        RowOperation::Rope { head_width, is_neox } => {
            let (within, pairs) = (at % head_width, other.len() / 2);
            let (pair, is_second, apart) = match is_neox {
                true => (within % pairs, within >= pairs, pairs),
                false => (within / 2, within % 2 == 1, 1),
            };
            match is_second {
                _ if within >= 2 * pairs => x,
                true => row[at - apart] * other[pairs + pair] + x * other[pair],
                false => x * other[pair] - row[at + apart] * other[pairs + pair],
            }
        }
    }
}

#[test]
fn every_operation_equals_a_plain_loop_at_any_width_and_size() {
    let mut operations = vec![
        RowOperation::Add,
        RowOperation::Multiply,
        RowOperation::Scale { factor: 0.22, bias: 3.0 },
        RowOperation::ClampedSwiglu { slope: 1.702, limit: 0.8 },
    ];
    for flag in [false, true] {
        operations.extend([
            RowOperation::Normalise { centres: flag, epsilon: 1e-5 },
            RowOperation::Activate { function: Nonlinearity::Silu, gates: flag },
            RowOperation::Activate { function: Nonlinearity::Gelu, gates: flag },
            RowOperation::Rope { head_width: 42, is_neox: flag },
        ]);
    }
    let mut random = seeded();
    for set in instruction_sets() {
        for (width, size) in [(1, 1.0), (31, 1e-3), (33, 6.0), (100, 300.0), (2049, 2.0)] {
            for &operation in &operations {
                let [width, others] = match operation {
                    RowOperation::Rope { head_width, .. } => {
                        [width * head_width, 2 + 2 * (width % 21)]
                    }
                    _ => [width; 2],
                };
                let [mut row, other] =
                    [(width, size), (others, 1.0)].map(|(count, size)| -> Vec<f32> {
                        (0..count).map(|_| random.random_range(-size..size)).collect()
                    });
                let wide = [&row, &other]
                    .map(|values| -> Vec<f64> { values.iter().map(|&it| it.into()).collect() });
                set.apply(operation, &mut row, &other);
                for (at, &found) in row.iter().enumerate().take(3000) {
                    let exact = plain(operation, &wide[0], &wide[1], at);
                    let tolerance = 1e-5 * exact.abs() + 1e-6 * f64::from(size.max(1.0));
                    let is_close = (f64::from(found) - exact).abs() <= tolerance;
                    assert!(
                        is_close,
                        "{}, {operation:?}, {at} of {width}: {found} for {exact}",
                        set.name()
                    );
                }
            }
        }
    }
}
