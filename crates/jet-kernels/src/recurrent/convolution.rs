//! A short causal convolution of each channel by itself, with one channel in each lane.

use bytemuck::must_cast_slice;

use crate::instructions::{Instructions, with_simd};
use crate::pool::Pool;
use crate::shared_slice::SharedSlice;
use crate::simd::{Simd, to_lanes};

#[derive(Debug, Clone, Copy)]
pub struct ConvolutionInputs<'a> {
    /// By sequence and channel, the `taps - 1` values before the first token, then the tokens'.
    pub signals: &'a [f32],
    /// `taps` for each channel.
    pub weights: &'a [f32],
    pub taps: usize,
    /// Of each sequence.
    pub tokens: usize,
}

impl Instructions {
    /// Sets `output`, which lies by sequence, token and channel.
    ///
    /// # Panics
    /// If the sizes do not fit each other.
    pub fn convolution(self, inputs: ConvolutionInputs, output: &mut [f32], pool: &mut Pool) {
        with_simd!(self, simd => convolve(simd, inputs, output, pool));
    }
}

fn convolve<S: Simd>(simd: S, inputs: ConvolutionInputs, output: &mut [f32], pool: &mut Pool) {
    let ConvolutionInputs { signals, weights, taps, tokens } = inputs;
    let (channels, length) = (weights.len() / taps, taps - 1 + tokens);
    let (sequences, strips) = (signals.len() / length / channels, channels.div_ceil(S::LANES));
    assert_eq!(output.len(), sequences * tokens * channels, "output");
    let output = SharedSlice::new(output);
    pool.share(sequences * strips, &|units, [signal, filter, ..]| {
        let (signal, filter) = (signal.take(length), filter.take(taps));
        simd.run(
            #[inline(always)]
            || {
                for unit in units {
                    let (sequence, first) = (unit / strips, unit % strips * S::LANES);
                    let width = S::LANES.min(channels - first);
                    let channel = |lane: usize| first + lane.min(width - 1);
                    let start = |lane| (sequence * channels + channel(lane)) * length;
                    to_lanes(simd, |lane| must_cast_slice(&signals[start(lane)..]), signal);
                    to_lanes(simd, |it| must_cast_slice(&weights[channel(it) * taps..]), filter);
                    for (token, window) in signal.windows(taps).enumerate() {
                        let mut sum = simd.splat(0.0);
                        for (&value, &weight) in window.iter().zip(&*filter) {
                            sum = simd.mul_add(simd.floats(value), simd.floats(weight), sum);
                        }
                        let place = (sequence * tokens + token) * channels + first;
                        // SAFETY: the pool gave this sequence's strip of channels to this thread.
                        let to = unsafe { output.part(place, width) };
                        simd.prefetch_l2(to.as_ptr().wrapping_add(S::LANES).cast());
                        simd.store(sum, to);
                    }
                }
            },
        );
    });
}
