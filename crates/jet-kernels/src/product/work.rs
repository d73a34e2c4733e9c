//! How threads share a product: they quantise the input by tokens, then multiply by panels of rows.

use std::sync::atomic::AtomicUsize;
use std::sync::atomic::Ordering::{Acquire, Relaxed, Release};

use super::kernel::Kernel;
use super::operands::{Q8Block, Shape};
use crate::computation::{Computation, Work};
use crate::shared_slice::SharedSlice;

/// A [`Multiplier`] of any kernel.
pub(super) trait Multiply: Send {
    fn computation<'a>(
        &'a mut self,
        shape: Shape,
        weights: &'a [Q8Block],
        input: &'a [f32],
        output: &'a mut [f32],
        threads: usize,
    ) -> Computation<'a>;
}

/// A kernel, and room for the largest input that it has quantised.
pub(super) struct Multiplier<K: Kernel> {
    kernel: K,
    activations: Vec<K::Activation>,
}

impl<K: Kernel> Multiplier<K> {
    pub fn new(kernel: K) -> Self {
        Self { kernel, activations: Vec::new() }
    }
}

impl<K: Kernel> Multiply for Multiplier<K> {
    fn computation<'a>(
        &'a mut self,
        shape: Shape,
        weights: &'a [Q8Block],
        input: &'a [f32],
        output: &'a mut [f32],
        threads: usize,
    ) -> Computation<'a> {
        let needed = K::activation_blocks(shape);
        if self.activations.len() < needed {
            self.activations = vec![K::Activation::default(); needed];
        }
        let work = Multiplication {
            kernel: self.kernel,
            shape,
            weights,
            input,
            activations: SharedSlice::new(&mut self.activations[..needed]),
            output: SharedSlice::new(output),
            shares_quantised: AtomicUsize::new(0),
            next_panel: AtomicUsize::new(0),
        };
        Computation::new(work, threads)
    }
}

struct Multiplication<'a, K: Kernel> {
    kernel: K,
    shape: Shape,
    weights: &'a [Q8Block],
    input: &'a [f32],
    activations: SharedSlice<'a, K::Activation>,
    output: SharedSlice<'a, f32>,
    shares_quantised: AtomicUsize,
    next_panel: AtomicUsize,
}

impl<K: Kernel> Work for Multiplication<'_, K> {
    unsafe fn run(&self, thread: usize, threads: usize) {
        // Copied, since other threads keep writing to the counters beside them.
        let Self { kernel, shape, weights, input, activations, output, .. } = *self;

        for token in shape.tokens * thread / threads..shape.tokens * (thread + 1) / threads {
            let values = &input[token * shape.columns..][..shape.columns];
            for (block, values) in values.as_chunks().0.iter().enumerate() {
                // SAFETY: each token belongs to one share, and each of its blocks has its own index.
                let place =
                    unsafe { activations.part(K::activation_index(shape, token, block), 1) };
                place[0] = kernel.quantise(values);
            }
        }
        self.shares_quantised.fetch_add(1, Release);
        while self.shares_quantised.load(Acquire) < threads {
            std::thread::yield_now();
        }
        // SAFETY: every share has made its last write to the activations.
        let activations = unsafe { activations.whole() };

        let mut sums = vec![K::Sums::default(); shape.tokens];
        // Panels are handed out as threads come free, since cores differ in speed. They go in runs,
        // because neighbouring panels share cache lines of the output.
        let panels = shape.rows / K::PANEL_ROWS;
        loop {
            let left = panels.saturating_sub(self.next_panel.load(Relaxed));
            let run = (left / (2 * threads)).max(1);
            let first = self.next_panel.fetch_add(run, Relaxed);
            if first >= panels {
                return;
            }
            for first_row in (first..panels.min(first + run)).map(|panel| panel * K::PANEL_ROWS) {
                let panel =
                    &weights[first_row * shape.blocks()..][..K::PANEL_ROWS * shape.blocks()];
                kernel.multiply_panel(shape, panel, activations, &mut sums);
                for (token, sums) in sums.iter().enumerate() {
                    // SAFETY: the counter gave these rows to this thread alone.
                    unsafe { output.part(token * shape.rows + first_row, K::PANEL_ROWS) }
                        .copy_from_slice(sums.as_ref());
                }
            }
        }
    }
}
