use std::array::from_fn;

use jet_kernels::{Product, Q8Block, Shape, Weights};
use rand::Rng;

use crate::numbers::{f16_value, noise, random_f16, seeded};

const BLOCK: usize = Q8Block::COLUMNS;

fn kernels() -> Vec<Product> {
    let kernels = Product::available();
    assert!(!kernels.is_empty(), "Jet's x86 builds need AVX2");
    println!("testing {:?}", kernels.iter().map(Product::name).collect::<Vec<_>>());
    kernels
}

/// The steps on each side of zero to which a kernel rounds a block of the input.
fn levels(kernel: &Product) -> f32 {
    ((1 << (kernel.activation_bits() - 1)) - 1) as f32
}

fn multiply(
    kernel: &mut Product,
    shape: Shape,
    weights: &[Q8Block],
    input: &[f32],
    threads: usize,
) -> Vec<f32> {
    let mut output = vec![f32::NAN; shape.tokens * shape.rows];
    kernel.computation(shape, Weights::Q8_0(weights), input, &mut output, threads).run();
    output
}

/// For each token and row, the sum over the columns of `term(weight, input)`.
fn plain(shape: Shape, weights: &[Q8Block], input: &[f32], term: fn(f64, f64) -> f64) -> Vec<f64> {
    let widen = |block: &Q8Block| {
        let scale = f16_value(block.scale_f16);
        block.values.map(|value| f64::from(value) * scale)
    };
    let weights: Vec<f64> = weights.iter().flat_map(widen).collect();
    let mut sums = Vec::new();
    for token in input.chunks(shape.columns) {
        for row in weights.chunks(shape.columns) {
            sums.push(row.iter().zip(token).map(|(&w, &x)| term(w, f64::from(x))).sum());
        }
    }
    sums
}

/// The input as a kernel is allowed to round it.
fn rounded(input: &[f32], levels: f32) -> Vec<f32> {
    let round = |block: &[f32; BLOCK]| {
        let step = block.iter().fold(0.0, |top, value| value.abs().max(top)) / levels;
        block.map(|value| (value * (1.0 / step)).round_ties_even() * step)
    };
    input.as_chunks().0.iter().flat_map(round).collect()
}

#[test]
#[cfg_attr(not(target_arch = "x86_64"), ignore = "there are no kernels for this processor")]
fn every_available_kernel_equals_the_plain_product_on_awkward_shapes() {
    for mut kernel in kernels() {
        let (name, mut random, mut shapes_taken) = (kernel.name(), seeded(), 0);
        // The kernel is kept from shape to shape, as is whatever it left in its memory.
        for _ in 0..60 {
            let shape = Shape {
                rows: 16 * random.random_range(1..=10),
                columns: BLOCK * [1, 2, 15, 16, 17, 33][random.random_range(0..6)],
                tokens: random.random_range(1..=26),
            };
            if !kernel.takes(shape) {
                continue;
            }
            shapes_taken += 1;
            let weights: Vec<_> = (0..shape.rows * shape.columns / BLOCK)
                .map(|_| Q8Block { scale_f16: random_f16(&mut random), values: random.random() })
                .collect();
            let input: Vec<f32> = (0..shape.tokens * shape.columns / BLOCK)
                .flat_map(|_| {
                    let size = 10f32.powi(random.random_range(-2..=2));
                    from_fn::<_, BLOCK, _>(|_| random.random_range(-size..size))
                })
                .collect();

            let found = multiply(&mut kernel, shape, &weights, &input, 1);
            let rounded = rounded(&input, levels(&kernel));
            let exact = plain(shape, &weights, &rounded, |w, x| w * x);
            let sizes = plain(shape, &weights, &rounded, |w, x| (w * x).abs());
            for (at, ((&found, exact), size)) in found.iter().zip(exact).zip(sizes).enumerate() {
                let close = (f64::from(found) - exact).abs() <= 1e-6 * size;
                assert!(close, "{name}, {shape:?}, output {at}: {found} for {exact}");
            }

            let threads = random.random_range(2..=5);
            let shared = multiply(&mut kernel, shape, &weights, &input, threads);
            assert_eq!(shared, found, "{name}, {shape:?}, {threads} threads");
            let last = &input[input.len() - shape.columns..];
            let alone = multiply(&mut kernel, Shape { tokens: 1, ..shape }, &weights, last, 1);
            assert_eq!(alone, found[found.len() - shape.rows..], "{name}, {shape:?}, one token");
        }
        assert!(shapes_taken >= 20, "{name} took only {shapes_taken} shapes");
    }
}

/// Scales of 1, 2 and 4; the first block holds the extreme value throughout.
fn extreme_weight(index: usize) -> Q8Block {
    let value = |column| (noise(index * BLOCK + column) * 127.0) as i8;
    Q8Block {
        scale_f16: 0x3C00 + 0x400 * (index % 3) as u16,
        values: if index == 0 { [-128; BLOCK] } else { from_fn(value) },
    }
}

/// Blocks have scales of their own, and values that `levels` steps a side can hold exactly.
fn exact_input(token: usize, block: usize, levels: f32) -> [f32; BLOCK] {
    let seed = 7 + (token * 64 + block) * BLOCK;
    let value = |column| match column == block % BLOCK {
        true => 1.0,
        false => (noise(seed + column) * levels).round() / levels,
    };
    match block {
        0 => [-1.0; BLOCK],
        1 => [0.0; BLOCK],
        _ => from_fn(|column| value(column) * noise(seed)),
    }
}

#[test]
#[cfg_attr(not(target_arch = "x86_64"), ignore = "there are no kernels for this processor")]
fn every_available_kernel_is_exact_on_extremes_and_zeros() {
    for mut kernel in kernels() {
        let (name, levels) = (kernel.name(), levels(&kernel));
        let token_counts = |blocks| (1..=13).map(move |tokens| (blocks, tokens));
        for (blocks, tokens) in [1, 3, 16, 17, 40].into_iter().flat_map(token_counts) {
            // Several panels, since the sums of one must not reach the next.
            let shape = Shape { rows: 64, columns: blocks * BLOCK, tokens };
            let weights: Vec<_> = (0..shape.rows * blocks).map(extreme_weight).collect();
            let input: Vec<_> = (0..tokens * blocks)
                .flat_map(|at| exact_input(at / blocks, at % blocks, levels))
                .collect();
            let found = multiply(&mut kernel, shape, &weights, &input, 1);
            let exact = plain(shape, &weights, &input, |w, x| w * x);
            for (at, (&found, exact)) in found.iter().zip(exact).enumerate() {
                let close = (f64::from(found) - exact).abs() < 0.05;
                assert!(close, "{name}, {shape:?}, output {at}: {found} for {exact}");
            }
        }
    }
}

const SMALLEST: Shape = Shape { rows: 32, columns: BLOCK, tokens: 1 };

#[test]
#[cfg_attr(not(target_arch = "x86_64"), ignore = "there are no kernels for this processor")]
fn shapes_that_are_empty_or_do_not_divide_are_declined() {
    for kernel in kernels() {
        assert!(kernel.takes(SMALLEST));
        assert!(!kernel.takes(Shape { rows: 40, ..SMALLEST }));
        assert!(!kernel.takes(Shape { columns: 48, ..SMALLEST }));
        assert!(!kernel.takes(Shape { tokens: 0, ..SMALLEST }));
    }
}

#[test]
#[cfg_attr(not(target_arch = "x86_64"), ignore = "there are no kernels for this processor")]
#[should_panic(expected = "share 0 was run twice")]
fn no_two_threads_can_get_the_same_part_of_the_output() {
    let (mut kernel, weights) = (kernels().remove(0), [extreme_weight(0); 32]);
    let mut output = [0.0; 32];
    let computation =
        kernel.computation(SMALLEST, Weights::Q8_0(&weights), &[1.0; BLOCK], &mut output, 1);
    computation.run_share(0);
    computation.run_share(0);
}
