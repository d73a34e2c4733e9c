use jet_kernels::{Activations, Format, Input, Instructions, Route, SharedSlice, Weights};
use rand::Rng;

use crate::formats::{random_weights, values};
use crate::numbers::seeded;
use crate::{bits, instruction_sets, pool};

fn each_kernel() -> impl Iterator<Item = (Instructions, Format)> {
    instruction_sets().into_iter().flat_map(|set| Format::ALL.map(|format| (set, format)))
}

fn in_order(tokens: usize) -> Vec<Option<Route>> {
    (0..tokens).map(|input| Some(Route { matrix: 0, input })).collect()
}

fn multiply(
    set: Instructions,
    weights: Weights,
    input: &[f32],
    routes: &[Option<Route>],
    threads: usize,
) -> Vec<f32> {
    let rows: Vec<_> = input.chunks(weights.columns).collect();
    let fill = |row: usize, values: &mut [f32]| values.copy_from_slice(rows[row]);
    let (mut activations, mut pool) = (Activations::default(), pool(threads));
    let size = set.packed_size(weights);
    let mut room = vec![0; size + 64];
    let start = room.as_ptr().align_offset(64);
    let packed = &mut room[start..][..size];
    set.pack(weights, packed, &mut pool);
    // Packed, the weights' own bytes must not be read.
    let blank = vec![0; weights.bytes.len()];
    let packed = Weights { bytes: &blank, packed: Some(packed), ..weights };
    let [filled, reused] =
        [(weights, Some(Box::new(fill) as _)), (packed, None)].map(|(weights, fill)| {
            let mut output = vec![f32::NAN; routes.len() * weights.rows];
            let input = (Input { rows: rows.len(), fill }, &mut activations);
            set.product(weights, input, routes, SharedSlice::new(&mut output), &mut pool);
            output
        });
    assert_eq!(bits(&filled), bits(&reused), "packed, and with the activations from before");
    filled
}

/// `tolerance` is a share of the sum over blocks of their two lengths' product.
#[track_caller]
fn assert_plain(
    weights: Weights,
    (input, routes): (&[f32], &[Option<Route>]),
    found: &[f32],
    tolerance: f64,
    case: &str,
) {
    let Weights { format, bytes, rows, columns, .. } = weights;
    let values = values(format, bytes);
    let length = |block: &[f64]| block.iter().map(|value| value * value).sum::<f64>().sqrt();
    for (at, &found) in found.iter().enumerate() {
        let (mut exact, mut size) = (0.0, 0.0);
        if let Some(Route { matrix, input: token }) = routes[at / rows] {
            let row = &values[(matrix * rows + at % rows) * columns..][..columns];
            let token: Vec<_> =
                input[token * columns..][..columns].iter().map(|&it| it.into()).collect();
            exact = row.iter().zip(&token).map(|(a, b): (_, &f64)| a * b).sum();
            size = row.chunks(32).zip(token.chunks(32)).map(|(a, b)| length(a) * length(b)).sum();
        }
        let is_close = (f64::from(found) - exact).abs() <= tolerance * size;
        assert!(is_close, "{case}, output {at}: {found} for {exact}");
    }
}

/// Blocks of very different sizes, whose values every kernel holds exactly. In plain AVX2, the same
/// pair of every four columns in a half block may have a step of its own, and against 8-bit weights
/// that step depends on their sum.
fn exact_input(
    (set, format): (Instructions, Format),
    tokens: usize,
    columns: usize,
    random: &mut impl Rng,
) -> Vec<f32> {
    let has_bytes = [Format::Q8_0, Format::Q3K, Format::IQ4NL, Format::IQ4XS].contains(&format);
    let most = if has_bytes && set.name() == "avx2" { 17 } else { 127 };
    let mut input = vec![0.0; tokens * columns];
    for block in input.chunks_mut(columns).flat_map(|row| row.chunks_mut(32)) {
        let scale = 0.3 * [0.0, 1.0 / 128.0, 0.5, 1.0, 4.0][random.random_range(0..5)];
        block.fill_with(|| scale * random.random_range(-most..=most) as f32);
        for first in [0, 2, 16, 18] {
            let at =
                (first + 4 * random.random_range(0..4) + random.random_range(0..2)) % block.len();
            block.get_mut(at ^ 1).into_iter().for_each(|other| *other = other.abs());
            block[at] = scale * -127.0;
        }
    }
    input
}

#[test]
fn every_kernel_equals_a_plain_loop_on_awkward_shapes() {
    for (set, format) in each_kernel() {
        let mut random = seeded();
        // Rows around a strip and a panel, columns around a block and a chunk, tokens around a
        // tile.
        for (rows, least_columns, tokens, matrices) in [
            (1, 1, 1, 1),
            (3, 31, 2, 1),
            (16, 33, 5, 1),
            (17, 512, 6, 1),
            (32, 513, 7, 1),
            (33, 96, 16, 3),
            (71, 1100, 9, 2),
            (150, 2600, 110, 1),
        ] {
            let columns = usize::next_multiple_of(least_columns, format.group().0);
            let bytes = &random_weights(format, matrices * rows * columns, &mut random);
            let weights = Weights { format, bytes, rows, columns, packed: None };
            let input = exact_input((set, format), tokens, columns, &mut random);
            let mut routes = in_order(tokens);
            if matrices > 1 {
                routes.extend([None; 2]);
                routes.extend((0..2 * tokens).map(|_| {
                    let matrix = random.random_range(0..matrices);
                    Some(Route { matrix, input: random.random_range(0..tokens) })
                }));
            }
            let found = multiply(set, weights, &input, &routes, random.random_range(1..=5));
            let case = format!("{}, {format:?}, {rows}×{columns}, {tokens} tokens", set.name());
            assert_plain(weights, (&input, &routes), &found, 6e-5, &case);
        }
    }
}

#[test]
fn the_largest_integers_overflow_no_sum_and_rounding_is_to_the_nearest() {
    for ((set, format), filler) in
        each_kernel().flat_map(|it| [0, 0x7F, 0x80, 0xFF].map(|b| (it, b)))
    {
        let (rows, columns, routes) = (2, 256, in_order(4));
        let mut bytes = random_weights(format, rows * columns, &mut seeded());
        let scales = match format {
            Format::Q6K => 208..210,
            Format::Q3K => 108..110,
            Format::MXFP4 => 0..1,
            Format::Q8_0 | Format::Q5_0 | Format::Q4_0 | Format::IQ4NL | Format::IQ4XS => 0..2,
            _ => 0..4,
        };
        let first = bytes[..format.group().1].to_vec();
        for group in bytes.chunks_mut(first.len()) {
            for (at, byte) in group.iter_mut().enumerate() {
                *byte = if scales.contains(&at) { first[at] } else { filler };
            }
        }
        let weights = Weights { format, bytes: &bytes, rows, columns, packed: None };
        // Cut towards zero, the third token would be wrong by 0.9 in 127 at every column but one.
        let third = (0..columns).map(|column| if column % 32 == 0 { 127.0 } else { 100.9 });
        // The fourth has one large pair, which is more than a narrow sum takes in one step.
        let fourth = (0..columns).map(|column| [63.0, 64.0, 0.0][(column % 32).min(2)]);
        let input = Vec::from_iter(
            [[5.0; 256], [-5.0; 256]].concat().into_iter().chain(third).chain(fourth),
        );
        let found = multiply(set, weights, &input, &routes, 1);
        let case = format!("{}, {format:?}, {filler}", set.name());
        assert_plain(weights, (&input, &routes), &found, 2e-3, &case);
    }
}

/// A model's activations have outliers, and the blocks that hold them give most of the error.
#[test]
fn no_kernel_rounds_activations_with_outliers_more_than_a_scale_for_each_block_does() {
    for (set, format) in each_kernel() {
        let mut random = seeded();
        let (rows, columns, tokens) = (16, 1024, 40);
        let bytes = &random_weights(format, rows * columns, &mut random);
        let weights = Weights { format, bytes, rows, columns, packed: None };
        // A product of two even distributions over a third, as a gated unit's output roughly is.
        let mut draw = || random.random_range(-1.0f32..1.0);
        let input =
            Vec::from_iter((0..tokens * columns).map(|_| draw() * draw() / (1.05 + draw())));
        let rounded = Vec::from_iter(input.chunks(32).flat_map(|block| {
            let step = block.iter().fold(0.0, |top, value| value.abs().max(top)) / 127.0;
            block.iter().map(move |value| (value / step).round() * step)
        }));
        let values = values(format, bytes);
        let products = |input: &[f32]| -> Vec<f64> {
            let dot =
                |(a, b): (&[f32], &[f64])| a.iter().zip(b).map(|(&a, b)| f64::from(a) * b).sum();
            let rows = |token| values.chunks(columns).map(move |row| (token, row));
            input.chunks(columns).flat_map(rows).map(dot).collect()
        };
        let error = |found: Vec<f64>| -> f64 {
            found.iter().zip(products(&input)).map(|(a, b)| (a - b).powi(2)).sum::<f64>().sqrt()
        };
        let found = multiply(set, weights, &input, &in_order(tokens), 1);
        let ratio = error(found.into_iter().map(f64::from).collect()) / error(products(&rounded));
        assert!(ratio < 1.01, "{}, {format:?}: {ratio}", set.name());
    }
}

#[test]
fn a_tokens_bits_depend_on_neither_its_neighbours_nor_the_threads() {
    for (set, format) in each_kernel() {
        let mut random = seeded();
        let (rows, columns, tokens) = (140, 2560, 100);
        let bytes = &random_weights(format, rows * columns, &mut random);
        let weights = Weights { format, bytes, rows, columns, packed: None };
        let mut input: Vec<f32> =
            (0..tokens * columns).map(|_| random.random_range(-3.0..3.0)).collect();
        (input[columns + 7], input[2 * columns + 9]) = (f32::NAN, f32::INFINITY);
        let together = multiply(set, weights, &input, &in_order(tokens), 3);
        let case = format!("{}, {format:?}", set.name());
        assert!(together[rows..3 * rows].iter().all(|value| !value.is_finite()), "{case}");
        for (first, count) in [(0, 1), (3, 2), (5, 3), (20, 4), (31, 5), (87, 13)] {
            let input = &input[first * columns..][..count * columns];
            let apart = multiply(set, weights, input, &in_order(count), 1);
            assert_eq!(bits(&apart), bits(&together[first * rows..][..count * rows]), "{case}");
        }
    }
}
