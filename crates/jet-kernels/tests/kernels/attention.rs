use jet_kernels::{Attention, AttentionInputs, Rows};
use rand::Rng;

use crate::numbers::{f16_value, noise, random_f16, seeded};

const HIDDEN: u16 = 0xFC00;
const NAN: u16 = 0x7E00;

fn kernels() -> Vec<Attention> {
    let kernels = Attention::available();
    assert!(!kernels.is_empty(), "Jet's x86 builds need AVX2");
    println!("testing {:?}", kernels.iter().map(Attention::name).collect::<Vec<_>>());
    kernels
}

/// Rows that lie position after position, with each position's heads side by side.
fn rows<T>(values: &[T], heads: usize, width: usize) -> Rows<'_, T> {
    let position_stride = heads * width;
    let positions = values.len() / position_stride;
    Rows { values, width, positions, heads, position_stride, head_stride: width }
}

/// Rows that lie head after head.
fn rows_by_head<T>(values: &[T], heads: usize, width: usize) -> Rows<'_, T> {
    Rows { position_stride: width, head_stride: values.len() / heads, ..rows(values, heads, width) }
}

fn at<T: Copy>(rows: Rows<T>, position: usize, head: usize, column: usize) -> T {
    rows.values[position * rows.position_stride + head * rows.head_stride + column]
}

fn attend(kernel: &Attention, inputs: AttentionInputs, threads: usize) -> Vec<f32> {
    let size = inputs.queries.positions * inputs.queries.heads * inputs.values.width;
    let mut output = vec![f32::NAN; size];
    kernel.computation(inputs, &mut output, threads).run();
    output
}

fn plain(AttentionInputs { queries, keys, values, mask, scale }: AttentionInputs) -> Vec<f64> {
    let mut output = Vec::new();
    for token in 0..queries.positions {
        let bias = |cell| mask.map_or(0.0, |mask| f16_value(at(mask, token, 0, cell)));
        let seen: Vec<_> = (0..keys.positions).filter(|&cell| bias(cell).is_finite()).collect();
        for head in 0..queries.heads {
            let key_head = head / (queries.heads / keys.heads);
            let score = |&cell: &usize| {
                let term = |column| {
                    f64::from(at(queries, token, head, column) * scale)
                        * f16_value(at(keys, cell, key_head, column))
                };
                (0..keys.width).map(term).sum::<f64>() + bias(cell)
            };
            let scores: Vec<_> = seen.iter().map(score).collect();
            let top = scores.iter().copied().fold(f64::MIN, f64::max);
            let weights: Vec<_> = scores.iter().map(|score| (score - top).exp()).collect();
            let total: f64 = weights.iter().sum();
            output.extend((0..values.width).map(|column| -> f64 {
                let value = |cell| f16_value(at(values, cell, key_head, column));
                seen.iter().zip(&weights).map(|(&cell, weight)| weight / total * value(cell)).sum()
            }));
        }
    }
    output
}

#[track_caller]
fn assert_close(found: &[f32], exact: &[f64], tolerance: f64, case: &str) {
    assert_eq!(found.len(), exact.len());
    for (at, (&found, exact)) in found.iter().zip(exact).enumerate() {
        let close = (f64::from(found) - exact).abs() < tolerance;
        assert!(close, "{case}, output {at}: {found} for {exact}");
    }
}

#[test]
#[cfg_attr(not(target_arch = "x86_64"), ignore = "there are no kernels for this processor")]
fn every_available_kernel_equals_plain_attention_on_awkward_shapes() {
    for kernel in kernels() {
        let mut random = seeded();
        // Few tokens share a tile with their other heads, unless those are more than a tile.
        let groups = |tokens| [1, 3, 16, 17].map(|group| (tokens, group));
        for (tokens, group) in [1, 5, 16, 17, 48, 49, 67].into_iter().flat_map(groups) {
            let (cells, key_heads) = (random.random_range(1..=70), random.random_range(1..=3));
            let [key_width, value_width] = [(); 2].map(|()| 8 * random.random_range(1..=3));
            let heads = key_heads * group;
            let queries: Vec<f32> =
                (0..tokens * heads * key_width).map(|_| random.random_range(-1.0..1.0)).collect();
            let [keys, values] = [key_width, value_width].map(|width| -> Vec<u16> {
                (0..cells * key_heads * width).map(|_| random_f16(&mut random)).collect()
            });
            // A mask may be larger than it need be.
            let mask: Vec<u16> = (0..(tokens + 1) * (cells + 3))
                .map(|_| [HIDDEN, HIDDEN, 0, random_f16(&mut random)][random.random_range(0..4)])
                .collect();

            for (mask, lay_out) in
                [(Some(rows(&mask, 1, cells + 3)), rows as fn(_, _, _) -> _), (None, rows_by_head)]
            {
                let inputs = AttentionInputs {
                    queries: rows(&queries, heads, key_width),
                    keys: lay_out(&keys[..], key_heads, key_width),
                    values: lay_out(&values[..], key_heads, value_width),
                    mask,
                    scale: 0.7,
                };
                let case = format!(
                    "{}, {tokens} tokens, {cells} cells, {heads} heads on {key_heads}, masked: {}",
                    kernel.name(),
                    mask.is_some()
                );
                let found = attend(&kernel, inputs, 1);
                assert_close(&found, &plain(inputs), 1e-4, &case);
                assert_eq!(attend(&kernel, inputs, random.random_range(2..=5)), found, "{case}");
            }
        }
    }
}

/// A 16-bit float between 0.5 and 2 in size.
fn half(seed: usize) -> u16 {
    let steps = (noise(seed + 1).abs() * 2047.0) as u16;
    steps + if noise(seed) < 0.0 { 0xB800 } else { 0x3800 }
}

#[test]
#[cfg_attr(not(target_arch = "x86_64"), ignore = "there are no kernels for this processor")]
fn every_available_kernel_copes_with_unused_cells_blind_tokens_and_huge_scores() {
    let sizes = [(1, 1, 8, 8), (3, 7, 16, 8), (16, 32, 64, 64), (11, 150, 24, 40)];
    for kernel in kernels() {
        for (size @ (tokens, cells, key_width, value_width), scale) in
            sizes.into_iter().flat_map(|size| [(size, 0.1), (size, 20.0)])
        {
            // The third token sees nothing, and no token sees each fifth cell.
            let unused = |cell: usize| cell % 5 == 4;
            let sees = |token, cell| token != 2 && !unused(cell) && noise(token * 999 + cell) < 0.5;
            let [keys, values] = [(0, key_width), (50_000, value_width)].map(|(seed, width)| {
                table(cells, width, |cell, column| match unused(cell) {
                    true => NAN,
                    false => half(seed + cell * 200 + column * 2),
                })
            });
            let queries = table(tokens, key_width, |token, it| noise(token * 77 + it * it));
            let mask = table(tokens, cells, |token, it| if sees(token, it) { 0 } else { HIDDEN });
            let inputs = AttentionInputs {
                queries: rows(&queries, 1, key_width),
                keys: rows(&keys, 1, key_width),
                values: rows(&values, 1, value_width),
                mask: Some(rows(&mask, 1, cells)),
                scale,
            };
            let case = format!("{}, {size:?}, scale {scale}", kernel.name());
            assert_close(&attend(&kernel, inputs, 1), &plain(inputs), 1e-3, &case);
        }
    }
}

fn table<T>(height: usize, width: usize, entry: impl Fn(usize, usize) -> T) -> Vec<T> {
    (0..height * width).map(|at| entry(at / width, at % width)).collect()
}
