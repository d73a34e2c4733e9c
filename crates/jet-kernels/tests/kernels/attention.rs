use jet_kernels::{AttentionInputs, Cache, Format, Instructions, Rows};
use rand::Rng;
use rand::seq::SliceRandom;

use crate::formats::random_weights;
use crate::numbers::{f16_value, noise, random_f16, seeded};
use crate::{assert_close, bits, instruction_sets, pool, rows};

const HIDDEN: u16 = 0xFC00;
const NAN: u16 = 0x7E00;

/// Rows that lie head after head.
fn rows_by_head<T>(values: &[T], heads: usize, width: usize) -> Rows<'_, T> {
    Rows { position_stride: width, head_stride: values.len() / heads, ..rows(values, heads, width) }
}

fn at<T: Copy>(rows: Rows<T>, position: usize, head: usize, column: usize) -> T {
    rows.values[position * rows.position_stride + head * rows.head_stride + column]
}

fn halves(units: Rows<u16>) -> Cache {
    Cache { units, is_q8_0: false }
}

fn width(cache: Cache) -> usize {
    if cache.is_q8_0 { cache.units.width / 17 * 32 } else { cache.units.width }
}

fn number(cache: Cache, cell: usize, head: usize, column: usize) -> f64 {
    let unit = |index| at(cache.units, cell, head, index);
    if !cache.is_q8_0 {
        return f16_value(unit(column));
    }
    let (scale, within) = (column / 32 * 17, column % 32);
    let byte = unit(scale + 1 + within / 2).to_le_bytes()[within % 2];
    f16_value(unit(scale)) * f64::from(byte.cast_signed())
}

fn attend(set: Instructions, inputs: AttentionInputs, threads: usize) -> Vec<f32> {
    let size = inputs.queries.positions * inputs.queries.heads * width(inputs.values);
    let mut output = vec![f32::NAN; size];
    set.attention(inputs, &mut output, &mut pool(threads));
    output
}

fn plain(inputs: AttentionInputs) -> Vec<f64> {
    let AttentionInputs { queries, keys, values, mask, scale, sinks, wanted, .. } = inputs;
    let mut output = Vec::new();
    for token in 0..queries.positions {
        let bias = |cell| mask.map_or(0.0, |mask| f16_value(at(mask, token, 0, cell)));
        let seen: Vec<_> = (0..keys.units.positions)
            .filter(|&cell| bias(cell).is_finite() && wanted.is_none_or(|wanted| wanted[token]))
            .collect();
        for head in 0..queries.heads {
            let key_head = head / (queries.heads / keys.units.heads);
            let score = |&cell: &usize| {
                let term = |column| {
                    f64::from(at(queries, token, head, column) * scale)
                        * number(keys, cell, key_head, column)
                };
                (0..width(keys)).map(term).sum::<f64>() + bias(cell)
            };
            let scores: Vec<_> = seen.iter().map(score).collect();
            let sink = sinks.map_or(f64::NEG_INFINITY, |sinks| sinks[head].into());
            let top = scores.iter().copied().fold(f64::MIN, f64::max).max(sink);
            let exponentials: Vec<_> = scores.iter().map(|score| (score - top).exp()).collect();
            let total = exponentials.iter().sum::<f64>() + (sink - top).exp();
            output.extend((0..width(values)).map(|column| -> f64 {
                let value = |cell| number(values, cell, key_head, column);
                seen.iter()
                    .zip(&exponentials)
                    .map(|(&cell, exponential)| exponential / total * value(cell))
                    .sum()
            }));
        }
    }
    output
}

#[test]
fn every_available_kernel_equals_plain_attention_on_awkward_shapes() {
    for kernel in instruction_sets() {
        let mut random = seeded();
        // Few tokens get narrow tiles, and a token's heads may lie in several.
        let groups = |tokens| [1, 3, 16, 17].map(|group| (tokens, group));
        for (tokens, group) in [1, 5, 16, 17, 48, 49, 67].into_iter().flat_map(groups) {
            let (cells, key_heads) = (random.random_range(1..=70), random.random_range(1..=3));
            let is_q8_0 = random.random_bool(0.3);
            let step = if is_q8_0 { 32 } else { 8 };
            let [key_width, value_width] = [(); 2].map(|()| step * random.random_range(1..=3));
            let heads = key_heads * group;
            let queries: Vec<f32> =
                (0..tokens * heads * key_width).map(|_| random.random_range(-1.0..1.0)).collect();
            let [keys, values] = [key_width, value_width].map(|width| -> Vec<u16> {
                let format = if is_q8_0 { Format::Q8_0 } else { Format::F16 };
                let bytes = random_weights(format, cells * key_heads * width, &mut random);
                bytes.as_chunks().0.iter().copied().map(u16::from_le_bytes).collect()
            });
            // Q8_0's integers are a hundred times larger than the floats.
            let size = if is_q8_0 { 100.0 } else { 1.0 };
            let mut order: Vec<u32> = (0..cells as u32).collect();
            order.shuffle(&mut random);
            let wanted: Vec<bool> = (0..tokens).map(|_| random.random_bool(0.8)).collect();
            let sinks: Vec<f32> = (0..heads).map(|_| random.random_range(-3.0..6.0)).collect();
            // A mask may be larger than it need be.
            let mask: Vec<u16> = (0..(tokens + 1) * (cells + 3))
                .map(|_| [HIDDEN, HIDDEN, 0, random_f16(&mut random)][random.random_range(0..4)])
                .collect();

            for (mask, lay_out) in
                [(Some(rows(&mask, 1, cells + 3)), rows as fn(_, _, _) -> _), (None, rows_by_head)]
            {
                let [keys, values] = [&keys[..], &values[..]].map(|units| Cache {
                    units: lay_out(units, key_heads, units.len() / cells / key_heads),
                    is_q8_0,
                });
                let inputs = AttentionInputs {
                    queries: rows(&queries, heads, key_width),
                    keys,
                    values,
                    mask,
                    scale: 0.7 / size,
                    sinks: random.random_bool(0.5).then_some(&sinks),
                    order: &order,
                    wanted: mask.is_none().then_some(&wanted),
                };
                let case = format!(
                    "{}, {tokens} tokens, {cells} cells, {heads} heads on {key_heads}, masked: {}",
                    kernel.name(),
                    mask.is_some()
                );
                let found = attend(kernel, inputs, 1);
                assert_close(&found, &plain(inputs), 1e-4 * f64::from(size), &case);
                assert_eq!(attend(kernel, inputs, random.random_range(2..=5)), found, "{case}");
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
fn every_available_kernel_copes_with_unused_cells_blind_tokens_and_huge_scores() {
    let sizes = [(1, 1, 8, 8), (3, 7, 16, 8), (16, 32, 64, 64), (11, 150, 24, 40)];
    for kernel in instruction_sets() {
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
                keys: halves(rows(&keys, 1, key_width)),
                values: halves(rows(&values, 1, value_width)),
                mask: Some(rows(&mask, 1, cells)),
                scale,
                sinks: None,
                order: &Vec::from_iter(0..cells as u32),
                wanted: None,
            };
            let case = format!("{}, {size:?}, scale {scale}", kernel.name());
            assert_close(&attend(kernel, inputs, 1), &plain(inputs), 1e-3, &case);
        }
    }
}

#[test]
fn a_tokens_bits_follow_from_the_cells_that_it_sees_and_their_order() {
    let (tokens, cells, heads, width) = (70, 200, 3, 24);
    for kernel in instruction_sets() {
        let mut random = seeded();
        let [keys, values] =
            [0, 1].map(|seed| table(cells, width, |cell, at| half(seed + 99 * cell + 2 * at)));
        let queries = table(tokens, heads * width, |token, it| noise(token * 77 + it * it));
        let mask: Vec<_> =
            (0..tokens * cells).map(|_| [0, HIDDEN][random.random_range(0..2)]).collect();
        let mut order = Vec::from_iter(0..cells as u32);
        order.shuffle(&mut random);
        let inputs = AttentionInputs {
            queries: rows(&queries, heads, width),
            keys: halves(rows(&keys, 1, width)),
            values: halves(rows(&values, 1, width)),
            mask: Some(rows(&mask, 1, cells)),
            scale: 2.0,
            sinks: Some(&[0.5, 30.0, -4.0]),
            order: &order,
            wanted: None,
        };
        let together = attend(kernel, inputs, 2);
        for (token, together) in together.chunks(heads * width).enumerate() {
            let cells_in_order = order.iter().map(|&cell| cell as usize);
            let seen: Vec<_> =
                cells_in_order.filter(|cell| mask[token * cells + cell] == 0).collect();
            let [keys, values] = [&keys, &values]
                .map(|all| table(seen.len(), width, |at, it| all[seen[at] * width + it]));
            let alone = AttentionInputs {
                queries: rows(&queries[token * heads * width..][..heads * width], heads, width),
                keys: halves(rows(&keys, 1, width)),
                values: halves(rows(&values, 1, width)),
                mask: None,
                order: &Vec::from_iter(0..seen.len() as u32),
                ..inputs
            };
            assert_eq!(bits(&attend(kernel, alone, 1)), bits(together), "{}", kernel.name());
        }
    }
}

fn table<T>(height: usize, width: usize, entry: impl Fn(usize, usize) -> T) -> Vec<T> {
    (0..height * width).map(|at| entry(at / width, at % width)).collect()
}
